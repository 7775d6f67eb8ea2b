file(GLOB sources CONFIGURE_DEPENDS *.cpp recording/*.cpp)
add_library(warptally_core STATIC ${sources})
target_link_libraries(warptally_core PUBLIC warptally_options deps::fmt deps::json
  PRIVATE deps::spdlog warptally_re2)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS WARPTALLY_VERSION="${PROJECT_VERSION}")
add_subdirectory(metrics)
warptally_embed(warptally_core catalogue_table metrics/catalogue.tsv)
