# Each layer depends only on those above it.
add_subdirectory(base)
add_subdirectory(quant)
add_subdirectory(checkpoint)
add_subdirectory(text)
