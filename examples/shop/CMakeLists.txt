find_package(Boost 1.81 REQUIRED CONFIG)
find_package(nlohmann_json 3.11 REQUIRED)

# All of the server but its main(), so that tests can link it too.
add_library(shop-core STATIC api.cpp http_server.cpp shop.cpp)
target_link_libraries(shop-core
  PUBLIC graft::graft fmt::fmt
  PRIVATE Boost::headers nlohmann_json::nlohmann_json Threads::Threads)
target_compile_definitions(shop-core PRIVATE BOOST_ASIO_NO_DEPRECATED)

add_executable(shop-server main.cpp)
target_link_libraries(shop-server PRIVATE shop-core graft::control)

# Two builds of one source give two versions of the patch "sale".
graft_add_plugin(sale-10 UNLOADABLE SOURCES plugins/sale.cpp)
graft_add_plugin(sale-25 UNLOADABLE SOURCES plugins/sale.cpp)
target_compile_definitions(sale-10 PRIVATE SALE_PERCENT=10)
target_compile_definitions(sale-25 PRIVATE SALE_PERCENT=25)
graft_add_plugin(shipping UNLOADABLE SOURCES plugins/shipping.cpp)
graft_add_plugin(accident UNLOADABLE SOURCES plugins/accident.cpp)

# Only for tools/demo --measure.
graft_add_plugin(sale-resident SOURCES plugins/sale.cpp)
target_compile_definitions(sale-resident PRIVATE SALE_PERCENT=25)
add_executable(shop-pacer pacer.cpp)
target_link_libraries(shop-pacer PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
target_compile_features(shop-pacer PRIVATE cxx_std_23)

set(programs shop-server sale-10 sale-25 shipping accident sale-resident shop-pacer)
add_custom_target(shop-demo
  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:graft-command>
          $<TARGET_FILE_DIR:shop-server>/graft
  VERBATIM)
add_dependencies(shop-demo graft-command ${programs})
foreach(target IN ITEMS shop-core ${programs})
  graft_warnings(${target})
endforeach()
