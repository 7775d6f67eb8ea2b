# find_package(warptally) gives the library warptally::warptally, the command warptally::cli, and the
# functions of WarptallyCheck.cmake. It needs CMake 3.18.
if(NOT TARGET warptally::warptally)
  get_filename_component(_warptally_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(_warptally_prefix "${_warptally_prefix}/../../.." ABSOLUTE)
  set(_warptally_library "${_warptally_prefix}/lib/libwarptally.so")

  # Linking alone turns profiling on, so the linker must keep the library though nothing calls it.
  add_library(warptally::warptally SHARED IMPORTED)
  set_target_properties(warptally::warptally PROPERTIES
    IMPORTED_LOCATION "${_warptally_library}"
    INTERFACE_INCLUDE_DIRECTORIES "${_warptally_prefix}/include"
    INTERFACE_LINK_OPTIONS
      "$<HOST_LINK:LINKER:SHELL:--push-state --no-as-needed \"${_warptally_library}\" --pop-state>")

  add_executable(warptally::cli IMPORTED)
  set_target_properties(warptally::cli PROPERTIES IMPORTED_LOCATION "${_warptally_prefix}/bin/warptally")

  unset(_warptally_prefix)
  unset(_warptally_library)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/WarptallyCheck.cmake")
