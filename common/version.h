#ifndef HOGPEN_COMMON_VERSION_H_
#define HOGPEN_COMMON_VERSION_H_

namespace hogpen {

// "0.2.0 (commit 1a2b3c4)". Only a build from a git checkout of hogpen itself knows its commit.
const char* Version();

}  // namespace hogpen

#endif  // HOGPEN_COMMON_VERSION_H_
