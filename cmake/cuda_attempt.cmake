# A script that leaves respectra._cuda in ${folder}/module, or nothing and a warning.

file(REMOVE_RECURSE ${folder}/module)
execute_process(
  COMMAND ${CMAKE_COMMAND} -S ${source} -B ${folder} -G ${generator} -C ${folder}/settings.cmake
          -DCMAKE_LIBRARY_OUTPUT_DIRECTORY=${folder}/module
  RESULT_VARIABLE failed OUTPUT_VARIABLE log ERROR_VARIABLE log)
if(NOT failed)
  execute_process(COMMAND ${CMAKE_COMMAND} --build ${folder} --target _cuda
                  RESULT_VARIABLE failed OUTPUT_VARIABLE log ERROR_VARIABLE log)
endif()
if(failed)
  message(WARNING "Building without the CUDA back end, because nvcc failed:\n${log}")
endif()
