file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(warptally_core PRIVATE ${sources})
