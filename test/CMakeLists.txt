add_subdirectory(sim)
if(NOT WIN32)
  add_subdirectory(programs)
endif()
add_subdirectory(fuzz)
# For bench/code_files.py.
add_executable(find_kernels bench/find_kernels.c)
target_link_libraries(find_kernels PRIVATE cuprobe_clock cuprobe_core)
file(GLOB conformance CONFIGURE_DEPENDS conformance/CMakeLists.txt)
if(conformance)
  add_subdirectory(conformance)
endif()

# Each unit/test_NAME.c is one cmocka executable, and the test unit.NAME.
function(add_unit_tests)
  file(GLOB files CONFIGURE_DEPENDS unit/test_*.c)
  # The gate's error rates take long, and are the same in every build.
  if(WIN32 OR CUPROBE_SANITIZE)
    list(FILTER files EXCLUDE REGEX "/test_gate[^/]*$")
  endif()
  foreach(file IN LISTS files)
    get_filename_component(target ${file} NAME_WE)
    add_executable(${target} ${file})
    target_include_directories(${target} SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
    target_compile_definitions(${target} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_link_libraries(${target} PRIVATE cuprobe_clock cuprobe_core ${CMOCKA_LIBRARY})
    string(REGEX REPLACE "^test_" "unit." name ${target})
    add_test(NAME ${name} COMMAND ${target})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
  endforeach()
endfunction()

# The first Python on PATH is often a private one that does not see the system's packages.
function(find_python_with modules result)
  foreach(python IN ITEMS ${CUPROBE_PYTHON} /usr/bin/python3 python3 python)
    execute_process(COMMAND ${python} -c "import ${modules}"
                    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(status EQUAL 0)
      set(${result} ${python} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

function(add_cli_tests python)
  find_python_with("pytest, jsonschema, xdist" parallel_python)
  if(parallel_python STREQUAL python)
    # Two for each core, because tests wait: for planted hangs to time out, and for wine's server.
    cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
    math(EXPR workers "2 * ${cores}")
    set(parallel --numprocesses ${workers} --maxprocesses 8)
  endif()
  string(REPLACE ";" " " emulator "${CMAKE_CROSSCOMPILING_EMULATOR}")
  # Without kept bytecode, every worker of every build spends a second on compiling the tests.
  set(environment CUPROBE_BUILD=${PROJECT_BINARY_DIR} CUPROBE_EMULATOR=${emulator}
                  PYTHONDONTWRITEBYTECODE=)
  if(CUPROBE_SANITIZE)
    list(APPEND environment CUPROBE_SANITIZED=1)
  endif()
  add_test(NAME cli WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND ${python} -m pytest -q -ra -p no:cacheprovider ${parallel} test/cli)
  # The cost starts it first, so that the unit tests run beside it.
  set_tests_properties(cli PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 1800 COST 1000)
endfunction()

# A plain build leaves out what it cannot run; the scripts insist on every test.
function(leave_out tests needs)
  if(CUPROBE_ALL_TESTS)
    message(FATAL_ERROR "The ${tests} need ${needs}.")
  endif()
  message(STATUS "Leaving out the ${tests}: they need ${needs}")
endfunction()

find_path(CMOCKA_INCLUDE_DIR cmocka.h)
find_library(CMOCKA_LIBRARY NAMES cmocka-static cmocka)
if(CMOCKA_INCLUDE_DIR AND CMOCKA_LIBRARY)
  add_unit_tests()
  target_link_libraries(test_properties PRIVATE fuzz_targets)
  target_compile_definitions(test_device PRIVATE SIMULATED_DIR="${PROJECT_BINARY_DIR}/test/sim")
else()
  leave_out("unit tests" cmocka)
endif()

find_python_with("pytest, jsonschema" python)
if(python)
  add_cli_tests(${python})
else()
  leave_out("command-line tests" "Python with pytest and jsonschema")
endif()
