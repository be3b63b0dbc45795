add_subdirectory(async)
add_subdirectory(class_cluster)
add_subdirectory(rate_limiter)
add_subdirectory(shop)
