# Defines RESPECTRA_CPU_OBJECTS: cpp/cpu once, then cpp/cpu/kernels once per instruction set.
#
# Keep that order when linking. The linker keeps the first copy it meets of an inline function
# such as std::max, so the narrowest instruction set that needs a copy supplies it.

set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  list(APPEND instruction_sets avx2 avx512)
endif()
set(baseline_flags -DRESPECTRA_LANE_BYTES=16)
set(avx2_flags -DRESPECTRA_LANE_BYTES=32 -mavx2 -mfma -mf16c)
set(avx512_flags -DRESPECTRA_LANE_BYTES=64 -mavx2 -mfma -mf16c)
if(RESPECTRA_EMULATE_AVX512)
  list(APPEND avx512_flags -Wno-psabi)
  target_compile_definitions(respectra_options INTERFACE RESPECTRA_EMULATE_AVX512)
else()
  list(APPEND avx512_flags -mavx512f -mavx512dq -mavx512bw -mavx512vl)
endif()

file(GLOB cpu_sources CONFIGURE_DEPENDS cpp/cpu/*.cpp cpp/program/*.cpp)
add_library(respectra_cpu OBJECT ${cpu_sources})
target_link_libraries(respectra_cpu PRIVATE respectra_options)
set(RESPECTRA_CPU_OBJECTS $<TARGET_OBJECTS:respectra_cpu>)

file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/cpu/kernels/*.cpp)
foreach(isa IN LISTS instruction_sets)
  add_library(respectra_${isa} OBJECT ${kernel_sources})
  target_link_libraries(respectra_${isa} PRIVATE respectra_options)
  target_compile_options(respectra_${isa} PRIVATE -DRESPECTRA_ISA=${isa} ${${isa}_flags})
  list(APPEND RESPECTRA_CPU_OBJECTS $<TARGET_OBJECTS:respectra_${isa}>)
endforeach()
