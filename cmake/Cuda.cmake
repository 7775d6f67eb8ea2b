# NVIDIA's headers. Its libraries are opened at run time and never linked.
option(WARPTALLY_REQUIRE_INSTRUMENT "Fail where the instrumenting engine cannot be built" OFF)
find_package(CUDAToolkit 12.6 REQUIRED)
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit)

find_path(WARPTALLY_CUDA_INCLUDE cuda.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
find_path(WARPTALLY_CUPTI_INCLUDE cupti_range_profiler.h
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${toolkit}/extras/CUPTI/include REQUIRED)
find_path(WARPTALLY_SANITIZER_INCLUDE sanitizer_patching.h
  HINTS ${toolkit}/compute-sanitizer/include ${PROJECT_SOURCE_DIR}/build/deps/sanitizer/compute-sanitizer/include)

add_library(deps::cuda INTERFACE IMPORTED GLOBAL)
target_include_directories(deps::cuda INTERFACE
  ${WARPTALLY_CUPTI_INCLUDE} ${WARPTALLY_CUDA_INCLUDE} ${CUDAToolkit_INCLUDE_DIRS})
if(WARPTALLY_SANITIZER_INCLUDE)
  target_include_directories(deps::cuda INTERFACE ${WARPTALLY_SANITIZER_INCLUDE})
elseif(WARPTALLY_REQUIRE_INSTRUMENT)
  message(FATAL_ERROR "warptally: the Sanitizer API headers were not found. Set WARPTALLY_SANITIZER_INCLUDE.")
else()
  message(NOTICE "warptally: the Sanitizer API headers (compute-sanitizer/include in the CUDA Toolkit) were not "
    "found, so the instrumenting engine is left out. Set WARPTALLY_SANITIZER_INCLUDE to build it.")
endif()

# warptally_cuda_program(NAME FOLDER SOURCES... [DEBUG sources...] [OPTIONS nvcc options...] [DEPENDS targets...])
# builds FOLDER/NAME under the build tree, for Turing and, through PTX, every later GPU.
# The DEBUG sources are compiled with -G in place of -lineinfo, and linked first.
set(WARPTALLY_CUDA_CODE -gencode=arch=compute_75,code=sm_75 -gencode=arch=compute_80,code=compute_80
  -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90
  CACHE STRING "nvcc's target options for the examples, GPU tests and benchmarks")
function(warptally_cuda_program name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "DEBUG;OPTIONS;DEPENDS")
  list(TRANSFORM arg_UNPARSED_ARGUMENTS PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE sources)
  set(program ${PROJECT_BINARY_DIR}/${folder}/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  set(nvcc ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -O2 ${WARPTALLY_CUDA_CODE}
    $<$<BOOL:${WARPTALLY_WERROR}>:-Werror=all-warnings> -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include)
  foreach(source IN LISTS arg_DEBUG)
    cmake_path(GET source STEM stem)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}_${stem}.o)
    add_custom_command(OUTPUT ${object}
      COMMAND ${nvcc} -G -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object} ${arg_OPTIONS}
      DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${source} DEPFILE ${object}.d
      COMMENT "Building CUDA object ${source} with -G" COMMAND_EXPAND_LISTS VERBATIM)
    list(PREPEND sources ${object})
  endforeach()
  add_custom_command(OUTPUT ${program}
    COMMAND ${nvcc} -lineinfo -MD -MF ${CMAKE_CURRENT_BINARY_DIR}/${name}.d ${sources} -o ${program} ${arg_OPTIONS}
    DEPENDS ${sources} ${arg_DEPENDS} DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/${name}.d
    COMMENT "Building CUDA program ${folder}/${name}" COMMAND_EXPAND_LISTS VERBATIM)
  string(REPLACE "/" "_" prefix ${folder})
  add_custom_target(${prefix}_${name} ALL DEPENDS ${program})
endfunction()
