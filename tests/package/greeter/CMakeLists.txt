cmake_minimum_required(VERSION 4.4)
project(greeter CXX OBJC)

find_package(graft 0.1 REQUIRED COMPONENTS objc)

add_executable(greeter greeter.m)
target_link_libraries(greeter PRIVATE graft::objc)
