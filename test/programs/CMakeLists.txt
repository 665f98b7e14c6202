# Programs for `cuprobe trace` to watch, on the simulated libraries. See README.md.

set(sim ${PROJECT_BINARY_DIR}/test/sim)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}$<0:>)
set(CMAKE_BUILD_RPATH ${sim})
include_directories(../sim ../../probe)
add_compile_definitions(_GNU_SOURCE)
# Every frame that the source has is on the stack, with any compiler.
add_compile_options(-g -O1 -fno-optimize-sibling-calls)
# They stand for other people's programs, so their code is never sanitized. The sanitizers' runtime
# is still linked in, because the simulated libraries need it.
add_compile_options(-fno-sanitize=all)
# An RPATH, unlike a RUNPATH, holds for every dlopen and comes before LD_LIBRARY_PATH. So these
# programs never meet a real driver.
add_link_options(LINKER:--disable-new-dtags)

add_custom_target(programs ALL)

function(program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  add_dependencies(programs ${name})
endfunction()

function(module name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(programs ${name})
endfunction()

add_library(program_common OBJECT program.c)
add_library(program_solver OBJECT solver.c)
set(common $<TARGET_OBJECTS:program_common>)

function(solver name runtime)
  program(${name} ${common} $<TARGET_OBJECTS:program_solver>)
  target_link_libraries(${name} PRIVATE ${runtime})
  # It loads the driver as it runs.
  add_dependencies(${name} simulator)
endfunction()

solver(solver-shared sim_RUNTIME_13000)
solver(solver-static sim_runtime_static)
solver(solver-nodebug sim_runtime_static)
solver(solver-cuda11 sim_RUNTIME_11080)
target_link_options(solver-nodebug PRIVATE LINKER:--strip-debug)
set_target_properties(solver-cuda11 PROPERTIES BUILD_RPATH "${sim}/cuda11;${sim}")

set(scenarios driver.c endings.c graphs.c habits.c long_runs.c uneven.c loops.c memory.c nvtx.c
              surroundings.c threads.c)
add_library(program_linked OBJECT gpu.c)
add_library(program_by_table OBJECT gpu.c ${scenarios})
target_compile_definitions(program_by_table PRIVATE BY_TABLE)

program(driver ${common} $<TARGET_OBJECTS:program_linked> ${scenarios})
target_link_libraries(driver PRIVATE sim_DRIVER_13000)
foreach(way loaded proc)
  program(driver-${way} ${common} $<TARGET_OBJECTS:program_by_table> table_${way}.c)
  target_compile_definitions(driver-${way} PRIVATE BY_TABLE)
  add_dependencies(driver-${way} simulator)
endforeach()

program(profiled ${common} $<TARGET_OBJECTS:program_linked> profiled.c)
target_link_libraries(profiled PRIVATE sim_DRIVER_13000 sim_cupti)

# `driver` as a library, for `host` to open.
foreach(way linked loaded)
  module(plugin-${way} program.c gpu.c ${scenarios})
  target_link_libraries(plugin-${way} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
target_link_libraries(plugin-linked PRIVATE sim_DRIVER_13000)
target_sources(plugin-loaded PRIVATE table_loaded.c)
target_compile_definitions(plugin-loaded PRIVATE BY_TABLE)
program(host host.c)

program(weak weak.c)
program(weak-linked weak.c)
target_link_options(weak-linked PRIVATE LINKER:--no-as-needed)
target_link_libraries(weak-linked PRIVATE sim_DRIVER_13000)
module(plugin-weak weak.c)

program(signals signals.c)
program(refusing refusing.c)

# It is not traced: it runs cuprobe's reader of Python's stacks.
program(read-python read_python.c)
target_link_libraries(read-python PRIVATE cuprobe_clock cuprobe_core)

# Python loads it, so it needs no sanitizer's runtime.
add_library(logging_driver MODULE logging_driver.c)
target_link_options(logging_driver PRIVATE -fno-sanitize=all LINKER:-Bsymbolic,-soname,libcuda.so.1)
set_target_properties(logging_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/logging)
add_dependencies(programs logging_driver)

# A shell inherits it, so it needs no sanitizer's runtime either.
module(slow-fork slow_fork.c)
target_link_libraries(slow-fork PRIVATE Threads::Threads)
target_link_options(slow-fork PRIVATE -fno-sanitize=all)

program(no-cuda no_cuda.c)
# Some distributions keep the static C library in a package of its own.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_LINK_OPTIONS -static)
check_c_source_compiles("int main(void) { return 0; }" HAS_STATIC_LIBC)
if(HAS_STATIC_LIBC AND NOT CUPROBE_SANITIZE)
  program(no-cuda-static no_cuda.c)
  target_link_options(no-cuda-static PRIVATE -static)
  set_target_properties(no-cuda-static PROPERTIES SKIP_BUILD_RPATH ON)
endif()
