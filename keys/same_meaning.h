// Whether two spellings of a setting's value say the same.
#ifndef HOGPEN_KEYS_SAME_MEANING_H_
#define HOGPEN_KEYS_SAME_MEANING_H_

#include <string>

namespace hogpen {

// The values are as Key::write gives them, which has one spelling for most keys.
bool SameMeaning(const std::string& key, const std::string& a, const std::string& b);

}  // namespace hogpen

#endif  // HOGPEN_KEYS_SAME_MEANING_H_
