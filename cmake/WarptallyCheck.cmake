# warptally_add_check(NAME name COMMAND program [arguments...]
#                     [MIN metric=value...] [MAX metric=value...] [BASELINE records] [TOLERANCE points]
#                     [KERNEL patterns...] [EXCLUDE patterns...] [MIN_TRAFFIC size]
#                     [RUN_OPTIONS options...] [CHECK_OPTIONS options...])
#
# Adds the test `name`, which gates one profiled run of the program with `warptally check`. The program may be
# a target. Records, check.md and check.xml go to warptally/NAME in the current build folder.
function(warptally_add_check)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;BASELINE;TOLERANCE;MIN_TRAFFIC"
    "COMMAND;MIN;MAX;KERNEL;EXCLUDE;RUN_OPTIONS;CHECK_OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND)
    message(FATAL_ERROR "warptally_add_check needs NAME and COMMAND, and knows no '${arg_UNPARSED_ARGUMENTS}'.")
  endif()
  list(POP_FRONT arg_COMMAND program)
  if(TARGET ${program})
    set(program $<TARGET_FILE:${program}>)
  endif()
  if(DEFINED arg_BASELINE)
    get_filename_component(arg_BASELINE ${arg_BASELINE} ABSOLUTE)
  endif()
  set(rules "")
  foreach(keyword MIN MAX BASELINE TOLERANCE MIN_TRAFFIC KERNEL EXCLUDE)
    string(TOLOWER ${keyword} flag)
    string(REPLACE "_" "-" flag ${flag})
    foreach(value IN LISTS arg_${keyword})
      list(APPEND rules --${flag} ${value})
    endforeach()
  endforeach()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/warptally/${arg_NAME})
  string(REPLACE "%" "%%" pattern ${folder})
  # An earlier run's records must not stand in for this one's.
  add_test(NAME ${arg_NAME}.clean COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder})
  add_test(NAME ${arg_NAME}.folder COMMAND ${CMAKE_COMMAND} -E make_directory ${folder})
  add_test(NAME ${arg_NAME}.run
    COMMAND warptally::cli run -o ${pattern}/%h.%p.jsonl ${arg_RUN_OPTIONS} -- ${program} ${arg_COMMAND})
  add_test(NAME ${arg_NAME}
    COMMAND warptally::cli check ${folder} ${rules} --markdown ${folder}/check.md --junit ${folder}/check.xml
      ${arg_CHECK_OPTIONS})
  set(steps ${arg_NAME}.clean ${arg_NAME}.folder ${arg_NAME}.run)
  set_tests_properties(${steps} PROPERTIES FIXTURES_SETUP ${arg_NAME}.records)
  set_tests_properties(${arg_NAME}.folder PROPERTIES DEPENDS ${arg_NAME}.clean)
  # One process at a time can hold a GPU's counters.
  set_tests_properties(${arg_NAME}.run PROPERTIES DEPENDS ${arg_NAME}.folder RESOURCE_LOCK warptally)
  set_tests_properties(${arg_NAME} PROPERTIES FIXTURES_REQUIRED ${arg_NAME}.records)
endfunction()
