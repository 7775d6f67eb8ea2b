foreach(name IN ITEMS access_patterns particles transpose)
  warptally_cuda_program(${name} examples ${name}.cu)
endforeach()

if(TARGET warptally)
  # nvcc hands its linker options to a shell, hence the backslash.
  warptally_cuda_program(direct_link examples direct_link.cu DEPENDS warptally
    OPTIONS -L$<TARGET_FILE_DIR:warptally> -lwarptally -Xlinker --enable-new-dtags,-rpath,\\$ORIGIN/../lib)
endif()
