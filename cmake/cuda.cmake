# Builds respectra._cuda. `_core` never links CUDA.
#
# RESPECTRA_CUDA is AUTO (build it if nvcc can), ON, OFF, or SHIM (the same sources for the host,
# for tests). CUDACXX and CUDAARCHS in the environment choose the compiler and the architectures.

set(RESPECTRA_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON, OFF or SHIM")
if(NOT RESPECTRA_CUDA OR NOT RESPECTRA_PYTHON)
  return()
endif()

if(NOT RESPECTRA_CUDA STREQUAL "SHIM" AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(CMAKE_CUDA_COMPILER nvcc PATHS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
endif()

if(RESPECTRA_CUDA STREQUAL "AUTO")
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    message(STATUS "No nvcc: building without the CUDA back end")
    return()
  endif()
  # nvcc may be too old, or reject the host compiler. That must not cost the user the CPU build, so
  # the module has a build of its own, which is allowed to fail.
  set(attempt ${CMAKE_BINARY_DIR}/cuda)
  set(settings "set(RESPECTRA_CUDA ON CACHE STRING \"\")\n")
  foreach(name CMAKE_BUILD_TYPE CMAKE_CUDA_ARCHITECTURES CMAKE_CUDA_COMPILER CMAKE_CUDA_FLAGS
               CMAKE_CUDA_HOST_COMPILER CMAKE_CXX_COMPILER CMAKE_CXX_FLAGS CMAKE_MAKE_PROGRAM
               Python_EXECUTABLE pybind11_DIR)
    if(${name})
      string(APPEND settings "set(${name} [==[${${name}}]==] CACHE STRING \"\")\n")
    endif()
  endforeach()
  file(WRITE ${attempt}/settings.cmake "${settings}")
  add_custom_target(cuda_attempt ALL VERBATIM
    COMMAND ${CMAKE_COMMAND} -Dsource=${PROJECT_SOURCE_DIR} -Dfolder=${attempt}
            -Dgenerator=${CMAKE_GENERATOR} -P ${CMAKE_CURRENT_LIST_DIR}/cuda_attempt.cmake)
  install(DIRECTORY ${attempt}/module/ DESTINATION respectra OPTIONAL)
  return()
endif()

file(GLOB cuda_kernels CONFIGURE_DEPENDS cpp/cuda/*.cu)
file(GLOB cuda_bindings CONFIGURE_DEPENDS cpp/bindings/cuda/*.cpp)
file(GLOB program_sources CONFIGURE_DEPENDS cpp/program/*.cpp)
set_source_files_properties(${cuda_bindings} PROPERTIES COMPILE_OPTIONS -O1)
set(cuda_sources ${cuda_kernels} ${cuda_bindings} ${program_sources})

if(RESPECTRA_CUDA STREQUAL "SHIM")
  pybind11_add_module(_cuda NO_EXTRAS ${cuda_sources} tests/cuda/shim/fibers.cpp)
  set_source_files_properties(${cuda_kernels} PROPERTIES LANGUAGE CXX)
  target_include_directories(_cuda PRIVATE tests/cuda/shim)
  target_link_libraries(_cuda PRIVATE respectra_options)
  target_compile_options(_cuda PRIVATE -Wno-unknown-pragmas -fno-strict-aliasing)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    # A GPU fuses every mul_add.
    target_compile_options(_cuda PRIVATE -mfma)
  endif()
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Machine code from T4 to H200, and PTX that the driver compiles for later cards.
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "CUDA architectures")
endif()
enable_language(CUDA)
pybind11_add_module(_cuda NO_EXTRAS ${cuda_sources})
set_target_properties(_cuda PROPERTIES CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON
                                       CUDA_RUNTIME_LIBRARY Static)
target_link_libraries(_cuda PRIVATE respectra_options)
# As on the CPU, only mul_add fuses.
set(cuda_options --expt-relaxed-constexpr --fmad=false --threads=0)
if(RESPECTRA_WERROR)
  # A spill turns a register into a trip to memory, most likely in the innermost loop.
  list(APPEND cuda_options --Werror=all-warnings --ptxas-options=--warn-on-spills,--warning-as-error)
endif()
target_compile_options(_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
install(TARGETS _cuda DESTINATION respectra)
