surefoot_test(quant SOURCES quant_test.cpp USES surefoot_quant)
