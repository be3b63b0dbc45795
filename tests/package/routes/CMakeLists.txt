cmake_minimum_required(VERSION 4.4)
project(routes CXX)

find_package(graft 0.1 REQUIRED COMPONENTS concurrent)

add_executable(routes routes.cpp)
target_link_libraries(routes PRIVATE graft::concurrent)
