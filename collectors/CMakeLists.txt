file(GLOB sources CONFIGURE_DEPENDS *.cpp cupti/*.cpp lines/*.cpp)
add_library(warptally_collectors STATIC ${sources})
target_link_libraries(warptally_collectors PUBLIC warptally_core deps::cuda)
add_subdirectory(instrument)
