cmake_minimum_required(VERSION 3.24)
project(respectra VERSION 0.1.0 LANGUAGES CXX)

option(RESPECTRA_PYTHON "Build the Python modules" ON)
option(RESPECTRA_WERROR "Treat compiler warnings as errors" OFF)
option(RESPECTRA_EMULATE_AVX512 "Lower the 64-byte kernels to AVX2, to test them on any x86-64" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(Threads REQUIRED)

add_library(respectra_options INTERFACE)
target_include_directories(respectra_options INTERFACE cpp cpp/include)
target_link_libraries(respectra_options INTERFACE Threads::Threads)
# Left to itself the compiler fuses different multiply-adds in different copies of a loop, and a
# pixel's bits would depend on its position. Kernels call mul_add instead.
set(cxx_options -Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno)
if(RESPECTRA_WERROR)
  list(APPEND cxx_options -Werror)
endif()
target_compile_options(respectra_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>")

include(cmake/cpu.cmake)

if(RESPECTRA_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  add_library(respectra_bindings OBJECT ${binding_sources})
  target_link_libraries(respectra_bindings PRIVATE respectra_options pybind11::module)
  target_compile_options(respectra_bindings PRIVATE -O1)
  pybind11_add_module(_core NO_EXTRAS $<TARGET_OBJECTS:respectra_bindings> ${RESPECTRA_CPU_OBJECTS})
  target_link_libraries(_core PRIVATE respectra_options)
  install(TARGETS _core DESTINATION respectra)
endif()

include(cmake/c_api.cmake OPTIONAL)
include(cmake/cuda.cmake OPTIONAL)
