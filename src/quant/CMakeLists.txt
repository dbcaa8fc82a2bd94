surefoot_layer(quant SOURCES coded_rows.cpp encode.cpp format.cpp stored_rows.cpp weight_reader.cpp USES surefoot_base)
# A fused multiply-add would round differently, and converted weights are to be the same on every machine.
target_compile_options(surefoot_quant PRIVATE $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-ffp-contract=off>)
