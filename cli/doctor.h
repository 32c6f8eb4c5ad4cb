// `hogpen doctor`: what this machine offers, with advice.
#ifndef HOGPEN_CLI_DOCTOR_H_
#define HOGPEN_CLI_DOCTOR_H_

namespace hogpen {

// Returns the exit status.
int DoctorCommand();

}  // namespace hogpen

#endif  // HOGPEN_CLI_DOCTOR_H_
