surefoot_layer(jinja
  SOURCES access.cpp budget.cpp builtins.cpp comparison.cpp cursor.cpp evaluate.cpp execute.cpp expression_parser.cpp
          formatting.cpp globals.cpp json.cpp lexer.cpp loop.cpp methods.cpp numbers.cpp operators.cpp parser.cpp
          predicates.cpp printing.cpp scalar_filters.cpp sequence_filters.cpp strings.cpp template.cpp text.cpp
          unicode.cpp value.cpp
  USES surefoot_base surefoot::json surefoot::utf8proc)

surefoot_layer(chat_template
  SOURCES ../chat_template.cpp ../family_template.cpp ../tool_probe.cpp ../tool_style.cpp ../turn_renderer.cpp
  USES surefoot_jinja)
