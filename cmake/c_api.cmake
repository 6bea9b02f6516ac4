# The C API: a shared library with its header and CMake package, `respectra::respectra`.
#
# The Python module holds the same functions. numba and threadpoolctl call them there, and so see
# the instruction set and thread limit that `predict` sees.

include(CMakePackageConfigHelpers)

file(GLOB c_api_sources CONFIGURE_DEPENDS cpp/c_api/*.cpp)
add_library(respectra_c_api OBJECT ${c_api_sources})
target_link_libraries(respectra_c_api PRIVATE respectra_options)
target_compile_definitions(respectra_c_api PRIVATE
  RESPECTRA_BUILDING RESPECTRA_VERSION="${PROJECT_VERSION}")

add_library(respectra SHARED $<TARGET_OBJECTS:respectra_c_api> ${RESPECTRA_CPU_OBJECTS})
target_link_libraries(respectra PRIVATE respectra_options)
# Exporting nothing else keeps a host program from binding to our AVX-512 copy of a standard
# template, and lets the linker drop the training kernels.
if(APPLE)
  target_link_options(respectra PRIVATE "LINKER:-dead_strip,-exported_symbol,_respectra_*")
elseif(NOT WIN32)
  target_link_options(respectra PRIVATE
    "LINKER:--gc-sections,--version-script=${PROJECT_SOURCE_DIR}/cpp/c_api/exports.map")
endif()

if(RESPECTRA_PYTHON)
  target_link_libraries(_core PRIVATE respectra_c_api)
  set(library_dir respectra/lib)
  set(include_dir respectra/include)
else()
  include(GNUInstallDirs)
  set(library_dir ${CMAKE_INSTALL_LIBDIR})
  set(include_dir ${CMAKE_INSTALL_INCLUDEDIR})
  # RESPECTRA_API_VERSION. A wheel cannot hold the links that go with it.
  set_target_properties(respectra PROPERTIES SOVERSION 1)
endif()

install(TARGETS respectra EXPORT respectra
  DESTINATION ${library_dir} INCLUDES DESTINATION ${include_dir})
install(DIRECTORY cpp/include/ DESTINATION ${include_dir})
install(EXPORT respectra NAMESPACE respectra:: FILE respectraConfig.cmake
  DESTINATION ${library_dir}/cmake/respectra)
write_basic_package_version_file(respectraConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/respectraConfigVersion.cmake
  DESTINATION ${library_dir}/cmake/respectra)
