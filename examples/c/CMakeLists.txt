# An outside project. Configure it with
#   cmake -B build -Drespectra_DIR="$(python -c 'import respectra as rs; print(rs.get_cmake_dir())')"
cmake_minimum_required(VERSION 3.24)
project(respectra_examples LANGUAGES C CXX)

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
find_package(respectra 0.1 CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_executable(spectrum spectrum.c)
target_link_libraries(spectrum PRIVATE respectra::respectra)

add_executable(frames frames.cpp)
target_link_libraries(frames PRIVATE respectra::respectra Threads::Threads)
