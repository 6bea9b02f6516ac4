// What belongs to no model: versions, error messages and the process's settings.
#include <cstdio>

#include "c_api/status.hpp"
#include "cpu/dispatch.hpp"
#include "cpu/thread_limit.hpp"
#include "cpu/threads.hpp"

using namespace respectra;

// Not a std::string: running out of memory has to be reported too.
static thread_local char last_error[1024];

respectra_status respectra::report(respectra_status status, const char* message) noexcept {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

int respectra_api_version() { return RESPECTRA_API_VERSION; }
const char* respectra_version() { return RESPECTRA_VERSION; }
const char* respectra_last_error() { return last_error; }

int respectra_thread_limit() { return default_thread_count(); }
void respectra_set_thread_limit(int threads) { set_default_thread_count(threads); }

respectra_status respectra_set_instruction_set(const char* name) {
  return status_of([&] {
    expect(name, "the instruction set's name is null");
    force_isa(name);
  });
}
