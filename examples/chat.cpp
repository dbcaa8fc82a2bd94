// A streaming chat in C++. Run it as `example_chat_cpp MODEL`, and type a message on each line.
#include <iostream>
#include <string>
#include <surefoot/surefoot.hpp>

int main(int argc, char** argv) try {
  const surefoot::Model model(argc > 1 ? argv[1] : "model.gguf");
  surefoot::Session session(model);
  for (std::string line; std::getline(std::cin, line);) {
    for (std::string_view text : session.send(line)) std::cout << text << std::flush;
    std::cout << '\n';
  }
} catch (const surefoot::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
