find_path(DOCTEST_INCLUDE_DIR doctest.h PATHS /usr/include PATH_SUFFIXES doctest REQUIRED)
add_executable(respectra_tests main.cpp test_math.cpp test_programs.cpp test_threads.cpp
                               ${RESPECTRA_CPU_OBJECTS})
target_include_directories(respectra_tests SYSTEM PRIVATE ${DOCTEST_INCLUDE_DIR})
target_link_libraries(respectra_tests PRIVATE respectra_options)
