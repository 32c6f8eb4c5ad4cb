// The text of report.html on either side of its JSON. embed_page.py makes it from page/.
#ifndef HOGPEN_SWEEP_REPORT_PAGE_H_
#define HOGPEN_SWEEP_REPORT_PAGE_H_

#include <string_view>

namespace hogpen {

std::string_view PageBeforeData();
std::string_view PageAfterData();

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_REPORT_PAGE_H_
