# The workloads of benchmarks/overhead. They link the driver, through the toolkit's stub.
if(TARGET CUDA::cuda_driver)
  set(libraries -L$<TARGET_FILE_DIR:CUDA::cuda_driver> -lcuda -ldl)
  warptally_cuda_program(launches benchmarks workloads/launches.cu OPTIONS ${libraries})
  warptally_cuda_program(launches_census benchmarks workloads/heap_census.cpp workloads/launches.cu
    OPTIONS ${libraries})
endif()
