file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(warptally_report STATIC ${sources})
target_link_libraries(warptally_report PUBLIC warptally_core PRIVATE deps::rapidjson)
