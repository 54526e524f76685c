#include "shrink/assembly.hpp"

#include "container/packer.hpp"
#include "image/cubin.hpp"
#include "support/file.hpp"
#include "support/parallel.hpp"
#include "support/platform.hpp"
#include "support/process.hpp"
#include "support/words.hpp"

namespace fatbin {
namespace {

/// About twice what ptxas takes for the modules of cuSPARSE.
std::uint64_t memory_for(std::uint64_t input_size) {
  return (std::uint64_t{64} << 20) + (64 * input_size);
}

/// They come from the file, so none may make ptxas read or write another one.
Strings stored_options_of(const Entry& ptx) {
  const Strings words = split_command_line(ptx.options().value_or(""));
  for (const std::string& word : words) {
    if (is_one_of(word.substr(0, word.find('=')),
                  "-o --output-file -optf --options-file -timetrace --fdevice-time-trace") ||
        word.find_first_of("/\\") != std::string::npos) {
      throw Error("its stored option '{}' names a file", printable(word));
    }
  }
  return words;
}

}  // namespace

Assembly::Assembly(Assemblers& assemblers) : assemblers_(assemblers), memory_(free_memory()) {}

Blob Assembly::run(Strings command, const std::vector<std::pair<std::string, Blob>>& inputs) {
  const TemporaryPath folder = temporary_folder();
  std::uint64_t size = 0;
  for (const auto& [name, content] : inputs) {
    write_file(command.emplace_back(folder.path() + "/" + name), Rope(content));
    size += content.size();
  }
  extend(command, {"-o", folder.path() + "/result"});

  const std::uint64_t wanted = memory_for(size);
  std::unique_lock lock(mutex_);
  memory_returned_.wait(lock,
                        [&] { return memory_in_use_ == 0 || memory_in_use_ + wanted <= memory_; });
  memory_in_use_ += wanted;
  lock.unlock();
  const std::shared_ptr<void> give_back(nullptr, [&](void*) {
    const std::scoped_lock again(mutex_);
    memory_in_use_ -= wanted;
    memory_returned_.notify_all();
  });

  const Transcript transcript = Transcript::of(command, folder.path());
  // nvlink only warns of an input that it leaves out.
  const bool has_dropped = std::ranges::any_of(split(transcript.text, "\n"), [&](const auto& line) {
    return line.starts_with("nvlink warning") && contains(line, folder.path());
  });
  if (transcript.status != 0 || has_dropped) {
    const std::string text = replace_all(transcript.text, folder.path() + "/", "");
    throw Error("{} failed with status {}: {}", command.front(), transcript.status,
                join(split(text.substr(0, 2000), "\r\n"), "; "));
  }
  Blob cubin{std::string(read_file(command.back()).bytes())};
  verify_cubin(cubin.bytes());
  return cubin;
}

Blob Assembly::assemble(const Ptxas& ptxas, const Entry& ptx, Arch arch, bool relocatable) {
  Strings command = {ptxas.program, "-arch=sm_" + arch.name(), "-m64"};
  extend(command, stored_options_of(ptx));
  if (relocatable && !has(command, "--compile-only") && !has(command, "-c")) {
    command.emplace_back("--compile-only");
  }
  const Blob text = ptx.image();
  const std::string key = fingerprint(text.bytes()) + join(command, "\n");
  std::unique_lock lock(mutex_);
  std::list<Result>& alike = results_[key];
  auto result = std::ranges::find_if(
      alike, [&](const Result& other) { return other.ptx.image().bytes() == text.bytes(); });
  if (result == alike.end()) {
    result = alike.emplace(alike.end(), ptx);
  }
  lock.unlock();
  const auto make = [&] {
    const Blob cubin = run(command, {{"module.ptx", text}});
    return make_entry({Kind::cubin, arch, cubin}, PackOptions())
        .recompressed(compression_for(CompressMode::speed));
  };
  return result->cubin.get(make).image();
}

Blob Assembly::link(const Ptxas& ptxas, std::span<const Entry* const> inputs, Arch arch) {
  const std::string nvlink = ptxas.nvlink();
  std::vector<std::pair<std::string, Blob>> cubins(inputs.size());
  std::vector<std::uint64_t> sizes;
  for (const Entry* input : inputs) {
    sizes.push_back(memory_for(input->size()));
  }
  parallel_for(sizes, [&](std::size_t index) {
    const Entry& input = *inputs[index];
    cubins[index] = {formatted("input{}.cubin", index),
                     is_ptx(input.kind()) ? assemble(ptxas, input, arch, true) : input.image()};
  });
  return run({nvlink, "-m64", "-arch=sm_" + arch.name()}, cubins);
}

}  // namespace fatbin
