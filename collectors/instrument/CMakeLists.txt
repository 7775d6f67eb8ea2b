if(NOT WARPTALLY_SANITIZER_INCLUDE)
  target_sources(warptally_collectors PRIVATE left_out.cpp slot_reader.cpp)
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX left_out.cpp)
target_sources(warptally_collectors PRIVATE ${sources})

# The patch is machine code for each architecture from Turing on that this nvcc knows.
execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9]+" architectures "${known}")
list(FILTER architectures EXCLUDE REGEX "^([3-6].|7[0-4])$")
list(TRANSFORM architectures REPLACE ".+" "-gencode=arch=compute_\\0,code=sm_\\0")
set(patch ${CMAKE_CURRENT_BINARY_DIR}/patch.fatbin)
add_custom_command(OUTPUT ${patch}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 --fatbin --compile-as-tools-patch ${architectures}
    $<$<BOOL:${WARPTALLY_WERROR}>:-Werror=all-warnings> -I${PROJECT_SOURCE_DIR} -I${WARPTALLY_SANITIZER_INCLUDE}
    ${CMAKE_CURRENT_SOURCE_DIR}/patch.cu -o ${patch}
  DEPENDS patch.cu slot.h warp_count.h
  COMMENT "Building the device patch" COMMAND_EXPAND_LISTS VERBATIM)
add_library(warptally_patch STATIC)
warptally_embed(warptally_patch device_patch ${patch})
target_link_libraries(warptally_collectors PRIVATE warptally_patch)
