// Where device work goes.
#pragma once

namespace respectra::cuda {

// A stream, and the device it belongs to. Work is queued there, and nothing waits for it.
struct Queue {
  int device;
  void* stream;
};

}  // namespace respectra::cuda
