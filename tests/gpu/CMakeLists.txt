warptally_cuda_program(launches tests/gpu programs/scenario.cpp programs/patterns.cu programs/launches.cu
  programs/graphs.cu)
warptally_cuda_program(hosts tests/gpu programs/scenario.cpp programs/selection.cu programs/waiting.cu
  programs/lifetimes.cu)
warptally_cuda_program(metrics tests/gpu programs/scenario.cpp programs/known.cu programs/pipelines.cu
  programs/planted.cu)

if(TARGET warptally)
  # It calls nothing in the library, so the linker must be told to keep it. The tests say where it is.
  warptally_cuda_program(linked tests/gpu programs/scenario.cpp programs/patterns.cu DEPENDS warptally
    OPTIONS -Xlinker --no-as-needed -L$<TARGET_FILE_DIR:warptally> -lwarptally)
endif()
