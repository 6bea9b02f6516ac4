// Exceptions inside the library, and status codes at its edge.
#pragma once

#include <new>
#include <stdexcept>
#include <string>

#include "respectra/respectra.h"

namespace respectra {

struct Failure : std::runtime_error {
  Failure(respectra_status code, const std::string& message)
      : std::runtime_error(message), status(code) {}
  respectra_status status;
};

inline void expect(bool condition, const char* message,
                   respectra_status status = RESPECTRA_INVALID_ARGUMENT) {
  if (!condition) [[unlikely]] {
    throw Failure(status, message);
  }
}

// Keeps the message for `respectra_last_error`, and returns the status.
respectra_status report(respectra_status status, const char* message) noexcept;

template <class Body>
respectra_status status_of(Body body) noexcept {
  try {
    body();
    return RESPECTRA_OK;
  } catch (const Failure& failure) {
    return report(failure.status, failure.what());
  } catch (const std::invalid_argument& error) {
    return report(RESPECTRA_INVALID_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    return report(RESPECTRA_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return report(RESPECTRA_INTERNAL_ERROR, error.what());
  }
}

}  // namespace respectra
