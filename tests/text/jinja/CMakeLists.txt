surefoot_test(jinja SOURCES template_test.cpp USES surefoot_jinja)
surefoot_test(chat_template SOURCES chat_template_test.cpp USES surefoot_chat_template LABELS threaded)
surefoot_fuzzer(template SOURCES template_fuzzer.cpp USES surefoot_jinja)

# For test_against_jinja2.py.
add_executable(render_templates render_templates.cpp)
target_link_libraries(render_templates PRIVATE surefoot_jinja)
