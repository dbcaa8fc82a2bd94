# Run as a script: turns the SPIR-V file INPUT into OUTPUT.hlsl with SPIRV_CROSS. OUTPUT.inc is the same as a list of
# characters, since MSVC limits the length of a string.

# Activations are read and written in one buffer, which can be in only one state, so every binding is a UAV.
execute_process(COMMAND ${SPIRV_CROSS} ${INPUT} --hlsl --shader-model 50 --hlsl-force-storage-buffer-as-uav
                OUTPUT_VARIABLE hlsl COMMAND_ERROR_IS_FATAL ANY)

# spirv-cross gives push constants no register, and the compiler's choice would depend on what else the shader uses.
string(REGEX REPLACE "cbuffer Parameters([\r\n])" "cbuffer Parameters : register(b1)\\1" hlsl "${hlsl}")

# A word of an array of quads gets its plain address. From the two parts, version 6.3 of the compiler drops the second
# where the index is even.
string(REGEX MATCHALL "[A-Za-z0-9_]+ / 4u\\) \\* 16" quads "${hlsl}")
list(TRANSFORM quads REPLACE " .*" "")
foreach(word IN LISTS quads)
  string(REPLACE "(${word} / 4u) * 16 + (${word} % 4u) * 4" "${word} * 4" hlsl "${hlsl}")
endforeach()

string(REGEX REPLACE "precise (float [A-Za-z0-9_]+) = ([^;]+)" "\\1 = as_written(\\2)" hlsl "${hlsl}")
string(REGEX REPLACE "RWByteAddressBuffer ([A-Za-z0-9_]+) : register\\((u[1-7])\\);" "BINDING(\\1, \\2)" hlsl "${hlsl}")
string(REGEX REPLACE "\\.(Load4?)\\(" "_\\1(" hlsl "${hlsl}")
if(hlsl MATCHES "ByteAddressBuffer|\\.Load" OR NOT hlsl MATCHES "register\\(b1\\)")
  message(FATAL_ERROR "${INPUT} has a binding or a load that prelude.hlsli lacks, or no push constants named Parameters")
endif()
file(READ ${CMAKE_CURRENT_LIST_DIR}/prelude.hlsli prelude)
string(PREPEND hlsl "${prelude}")
file(WRITE ${OUTPUT}.hlsl "${hlsl}")

string(HEX "${hlsl}" digits)
string(REGEX REPLACE ".." "0x\\0," characters ${digits})
file(WRITE ${OUTPUT}.inc "${characters}\n")
