# Writes the exported functions of one simulated library from probe/cuda/functions.h, and for the
# driver from driver/functions.h too. Each enters the simulator, asks the library to admit the call,
# and runs do_NAME, whose prototype comes from the same list.
#
# Takes FUNCTIONS (the header), PART (which list), VERSION, STATIC (true or false), OMIT (a regular
# expression over names), OUTPUT.
cmake_minimum_required(VERSION 3.16)

set(entry_pattern "X\\([A-Z]+, *([^,]+), *([A-Za-z0-9_]+), *\\(([^)]*)\\)\\)")

macro(read_list file list)
  file(READ ${file} header)
  string(REPLACE "\r" "" header "${header}")
  string(REPLACE "\\\n" " " header "${header}")
  string(REGEX MATCH "#define ${list}\\(X\\)[^\n]*" definition "${header}")
  string(REGEX MATCHALL "${entry_pattern}" found "${definition}")
  list(APPEND entries ${found})
  string(APPEND code "${list}(SIM_DECLARE)\n")
endmacro()

# Uses the loop's type, parameters, arguments and body.
function(write_export export per_thread)
  string(APPEND code "
SIM_EXPORT ${type} ${export}(${parameters});
${type} ${export}(${parameters})
{
    static SimExport function = {.name = \"${export}\", .per_thread = ${per_thread}};
    int status = sim_enter(&function);
    if (!status)
        status = library_admit(&function);
    ${body}
}
")
  if(PART STREQUAL "DRIVER")
    string(APPEND code "static ${type} later_${export}(${parameters})
{
    ${type} (*volatile never_inlined)(${parameters}) = ${export};
    return never_inlined(${arguments});
}
")
    string(APPEND table
           "    {\"${export}\", (SimFunction)${export}, (SimFunction)later_${export}},\n")
  endif()
  set(code "${code}" PARENT_SCOPE)
  set(table "${table}" PARENT_SCOPE)
endfunction()

set(code "#include \"core/core.h\"
#include \"driver/functions.h\"

const int library_version = ${VERSION};
const bool library_is_static = ${STATIC};
SIM_EXPORT void simulated_library(void);
void simulated_library(void) {}

")
read_list(${FUNCTIONS} ${PART}_FUNCTIONS)
if(PART STREQUAL "DRIVER")
  read_list(${CMAKE_CURRENT_LIST_DIR}/driver/functions.h MORE_DRIVER_FUNCTIONS)
endif()

foreach(entry IN LISTS entries)
  string(REGEX MATCH "${entry_pattern}" entry "${entry}")
  set(type "${CMAKE_MATCH_1}")
  set(name "${CMAKE_MATCH_2}")
  string(REPLACE "," ";" types "${CMAKE_MATCH_3}")
  if(name MATCHES "^(${OMIT})$")
    continue()
  endif()

  set(parameters void)
  set(arguments "")
  if(NOT types STREQUAL "void")
    set(parameters "")
    foreach(parameter IN LISTS types)
      list(LENGTH parameters index)
      list(APPEND parameters "${parameter} a${index}")
      list(APPEND arguments a${index})
    endforeach()
  endif()
  string(REPLACE ";" "," parameters "${parameters}")
  string(REPLACE ";" ", " arguments "${arguments}")
  set(call "do_${name}(${arguments})")

  if(type STREQUAL "void")
    set(body "if (!status)\n        ${call};\n    sim_leave(0);")
  elseif(type MATCHES "\\*")
    set(body "${type}result = status ? NULL : ${call};\n    sim_leave(0);\n    return result;")
  else()
    set(body "return (${type})sim_leave(status ? status : (int)${call});")
  endif()
  write_export(${name} false)

  # What uses the default stream, or can be given it, has a second form for the thread's own.
  if(NOT PART STREQUAL "DRIVER" OR name MATCHES "^cuStreamDestroy")
    continue()
  elseif(name MATCHES "^cuMem(cpy(.to._v2)?|setD8_v2)$")
    write_export(${name}_ptds true)
  elseif(parameters MATCHES "CUstream a|CUlaunchConfig")
    write_export(${name}_ptsz true)
  endif()
endforeach()

if(table)
  string(APPEND code "\nconst SimEntry library_entries[] = {\n${table}    {NULL, NULL, NULL},\n};\n")
endif()
file(WRITE ${OUTPUT} "${code}")
