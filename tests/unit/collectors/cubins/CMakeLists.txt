# The cubins that the tests of collectors/cubin read.
function(test_cubin name source)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  add_custom_command(OUTPUT ${name}.cubin
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -cubin ${ARGN} ${source} -o ${name}.cubin DEPENDS ${source} VERBATIM)
  set(cubins ${cubins} ${name}.cubin PARENT_SCOPE)
endfunction()

# Turing's relocations keep their addends in place; the newest cubins have a second set of sections.
set(newest 120)
if(CUDAToolkit_VERSION VERSION_LESS 12.8)
  set(newest 90)
endif()
test_cubin(oldest inlined.cu -arch=sm_75 -lineinfo)
test_cubin(newest inlined.cu -arch=sm_${newest} -lineinfo)
test_cubin(debug inlined.cu -arch=sm_90 -G)
test_cubin(bare inlined.cu -arch=sm_90)
test_cubin(python python.ptx -arch=sm_90 -lineinfo)

test_cubin(loops_newest loops.cu -arch=sm_${newest})
foreach(architecture 75 80 90)
  test_cubin(loops_${architecture} loops.cu -arch=sm_${architecture})
endforeach()
test_cubin(loops_debug loops.cu -arch=sm_90 -G)
test_cubin(loops_separate loops.cu -arch=sm_80 -rdc=true)
test_cubin(traits_oldest traits.cu -arch=sm_75)
test_cubin(traits_newest traits.cu -arch=sm_${newest})
test_cubin(traits_separate traits.cu -arch=sm_90 -rdc=true)

add_custom_target(test_cubins DEPENDS ${cubins})
add_dependencies(collectors_tests test_cubins)
