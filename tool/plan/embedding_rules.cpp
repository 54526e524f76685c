// The files of an embedding are made once, by a target that owns them, so that no two consumers
// race to write them. A consumer's flags are the same for one fatbin as for thousands, so that one
// more compiles no other source again.
#include <utility>

#include "plan/embedding.hpp"
#include "plan/expressions.hpp"
#include "support/error.hpp"
#include "toolkit/compilers.hpp"

namespace fatbin::plan {
namespace {

/// `data` is what the tool writes, and `linked` what the consumer gets.
struct Files {
  std::string owner;
  std::string data;
  std::string linked;
};

void add_owner(Context& context, const std::string& owner, const Strings& more = {}) {
  context.script.call("add_custom_target", {owner});
  extend(context.script.calls.back().arguments, more);
  context.script.set(owner, "FOLDER", "Fatbin");
}

/// CMake has all objects of a target wait for each rule that makes one of its sources, but it does
/// not look behind a byproduct. Ninja does, and so only the step that reads `file` waits for it.
/// Gives what the owner has to ask for.
std::string add_rule(const EmbedCall& call, const std::string& file, bool is_linked, Strings words,
                     const Strings& stamping) {
  const bool has_stamp = is_linked && call.context.folder.is_ninja;
  std::string goal = has_stamp ? file + ".stamp" : file;
  if (has_stamp) {
    extend(words, stamping);
    words.back() += goal;
    extend(words, {"BYPRODUCTS", file});
  }
  words.insert(words.begin(), {"OUTPUT", goal, "VERBATIM"});
  if (call.target.has("JOB_POOL_COMPILE")) {
    extend(words, {"JOB_POOL", call.target["JOB_POOL_COMPILE"]});
  }
  call.context.script.call("add_custom_command", words);
  return goal;
}

Files add_files(const EmbedCall& call, const Embedded& embedded, const std::string& owner,
                const std::string& folder_of_files, const Strings& inputs) {
  Context& context = call.context;
  const Folder& folder = context.folder;
  const EmbedOptions& options = embedded.options;
  context.make_folder(folder_of_files + folder.config);
  const std::string base =
      formatted("{}{}/{}.fatbin", folder_of_files, folder.config, options.name);
  const std::string object = base + (folder.is_on("WIN32") ? ".obj" : ".o");
  const bool is_llvm = call.form >= Form::llvm_ir;
  const std::string data = is_llvm                     ? base + ".ll"
                           : call.form == Form::source ? base + '.' + call.extension
                                                       : object;

  Strings words = {"COMMENT", options.name + ": embedding", "DEPENDS", context.tool(),
                   embedded.file};
  extend(words, inputs);
  extend(words, {"COMMAND", context.tool(), "step", "embed"});
  extend(words, embedded.headers.empty() ? Strings() : Strings{"--options-file"});
  extend(words, {embedded.file, "--name=" + options.name, "--tag=" + options.tag});
  extend(words, embedded.words);
  words.push_back(formatted("--{}={}",
                            is_llvm          ? "llvm-ir"
                            : data == object ? "object"
                                             : "source",
                            data));
  extend(words, call.form == Form::object ? Strings{"--target=" + folder.triple()} : Strings());
  // Any text will do as a stamp, and `cmake -E touch` would take longer than the embedding.
  std::string goal = add_rule(call, data, !is_llvm, words, {"--header="});
  if (call.form == Form::llvm_object) {
    goal = add_rule(
        call, object, true,
        {"COMMENT", options.name + ": compiling the host module", "DEPENDS", data, "COMMAND",
         llvm_program(context.host, call.call["LLC"], "llc"), "-mtriple=" + folder.triple(),
         "-relocation-model=pic", "-filetype=obj", data, "-o", object},
        {"COMMAND", folder["CMAKE_COMMAND"], "-E", "touch", ""});
  }
  context.script.call("target_sources", {owner, "PRIVATE", goal});
  return {owner, data, call.form == Form::llvm_object ? object : data};
}

/// Generated C may be compiled as C++, under warnings that were chosen for the user's own code.
void add_source(const EmbedCall& call, const std::string& file, const Strings& properties) {
  call.context.script.call("target_sources", {call.consumer, "PRIVATE", file});
  Strings words = call.context.folder.for_each_config(file);
  extend(words, {"TARGET_DIRECTORY", call.consumer, "PROPERTIES", "SKIP_UNITY_BUILD_INCLUSION",
                 "TRUE", "SKIP_PRECOMPILE_HEADERS", "TRUE", "SKIP_LINTING", "TRUE"});
  extend(words, properties);
  call.context.script.call("set_source_files_properties", words);
}

void use_files(const EmbedCall& call, const Embedded& embedded, const Files& files) {
  Context& context = call.context;
  if (call.form == Form::llvm_ir || !context.folder.is_ninja) {
    context.order(call.consumer, files.owner);
  }
  if (call.form >= Form::llvm_ir) {
    context.script.append(call.consumer, "FATBIN_LLVM_IR_FILES", files.data);
  }
  if (call.form == Form::source) {
    const bool joins_link = has(embedded.words, "--relocatable") && call.language != "CUDA";
    add_source(call, files.linked,
               {"GENERATED", "TRUE", "COMPILE_OPTIONS", joins_link ? "-w;-fno-lto" : "-w"});
  } else if (call.form != Form::llvm_ir) {
    // The language lets CMake choose a linker for a library that holds nothing else.
    add_source(call, files.linked,
               {"GENERATED", "TRUE", "EXTERNAL_OBJECT", "TRUE", "LANGUAGE", call.language});
  }
}

/// Two targets that need one generated file would both run its rule, perhaps at the same time. From
/// the second on, they all wait for a third.
void wait_for_file(Context& context, const std::string& waiter, const std::string& path) {
  if (context.folder.is_ninja || context.request.find("generated", path) == nullptr) {
    return;
  }
  const std::string key = formatted("{} {}", context.folder.name, path);
  std::string& first = context.memory["first for " + key];
  std::string& maker = context.memory["maker of " + key];
  if (first.empty() || first == waiter) {
    first = waiter;
    return;
  }
  if (maker.empty()) {
    maker = formatted("fatbin.generate{}", context.memory.count("makers"));
    add_owner(context, maker, {"DEPENDS", path});
    context.order(first, maker);
  }
  context.order(waiter, maker);
}

void wait_for_inputs(Context& context, const std::string& waiter, const Embedded& embedded) {
  if (embedded.producer != nullptr) {
    context.wait_for_fatbin(waiter, *embedded.producer);
  }
  for (const std::string& file :
       embedded.headers.empty() ? Strings{embedded.file} : embedded.headers) {
    wait_for_file(context, waiter, file);
  }
}

/// It adds their rules unless another consumer has done so.
Files files_of(const EmbedCall& call, const Embedded& embedded, const std::string& id) {
  Context& context = call.context;
  if (const Strings known = context.memory.list("files " + id); !known.empty()) {
    return {known.at(0), known.at(1), known.at(2)};
  }
  const std::string& name = embedded.options.name;
  std::string owner = formatted("{}.embed{}", name, context.memory.count("embeddings " + name) - 1);
  const std::string folder = formatted("{}/{}.dir", context.folder.name, owner);
  const bool has_own =
      !context.folder.are_too_many(context.memory.count("owners " + call.consumer));
  // A target takes rules only from its own folder.
  std::string& common =
      context.memory[formatted("owner {} {}", call.consumer, context.folder.name)];
  if (has_own) {
    add_owner(context, owner);
  } else if (common.empty()) {
    add_owner(context, common = formatted("fatbin.embedding{}", context.memory.count("owners")));
  }
  const Files files = add_files(call, embedded, has_own ? owner : common, folder, embedded.headers);
  context.write(formatted("{}/{}.fatbin.h", folder, name), embedded.header());
  wait_for_inputs(context, files.owner, embedded);
  // No other consumer may wait for a common owner, since one of its fatbins might wait for that
  // one.
  context.memory["files " + id] =
      has_own ? join(Strings{files.owner, files.data, files.linked}, ";") : "";
  return files;
}

/// An object library can hold no ready-made object, so its unpacker has the decoder in it.
std::string add_unpacker(const EmbedCall& call, const EmbedOptions& pack, const std::string& file) {
  add_source(call, file, {"COMPILE_OPTIONS", "-w"});
  call.context.script.call("_fatbin_use_decoder", {call.consumer, file, call.language});
  return pack_reader_with_include(pack, call.target["TYPE"] == "OBJECT_LIBRARY");
}

/// The SOLID fatbins of a target that agree in their settings are the modules of one pack. Its rule
/// is added with the first, and learns of the others through a property of its owner.
std::string pack_for(const EmbedCall& call, const Embedded& module) {
  Context& context = call.context;
  Memory& memory = context.memory;
  std::string& owner = memory[formatted("pack {} {} {}", call.consumer, static_cast<int>(call.form),
                                        join(module.words, " "))];
  if (!owner.empty()) {
    return owner;
  }
  owner = formatted("fatbin.solid{}", memory.count("packs"));
  const std::string folder = formatted("{}/{}.dir", context.folder.name, owner);
  const Embedded pack{.options = {formatted("solid{}", memory.count("packs of " + call.consumer)),
                                  module.options.tag},
                      .file = folder + context.folder.config + "/modules.txt",
                      .words = module.words};
  add_owner(context, owner);
  const std::string modules = refer(owner, "MODULES");
  context.script.call(
      "file", {"GENERATE", "OUTPUT", pack.file, "CONTENT", formatted("$<JOIN:{},\n>\n", modules)});
  use_files(call, pack, add_files(call, pack, owner, folder, {modules}));

  const std::string unpacker =
      formatted("{}/{}.unpack.{}", folder, pack.options.name, call.extension);
  memory["reader of " + owner] = add_unpacker(call, pack.options, unpacker);
  memory["pack " + owner] = join(Strings{unpacker, pack.options.name, pack.options.tag}, ";");
  memory[formatted("waiter {} {}", owner, context.folder.name)] = owner;
  memory.append("packs of " + call.consumer, owner);
  return owner;
}

void add_to_pack(const EmbedCall& call, const Embedded& module) {
  Context& context = call.context;
  const std::string owner = pack_for(call, module);
  // Only a target of the same folder can run the rule of a generated file, or see an imported
  // target.
  std::string& waiter = context.memory[formatted("waiter {} {}", owner, context.folder.name)];
  if (waiter.empty()) {
    waiter = formatted("{}.modules{}", owner, context.memory.count("waiters " + owner));
    add_owner(context, waiter, {"DEPENDS", refer(waiter, "MODULES")});
    context.order(owner, waiter);
  }
  for (const std::string& target : distinct({owner, waiter})) {
    context.script.append(target, "_FATBIN_MODULES", module.file);
  }
  context.memory.append("modules " + owner, module.options.name);
  wait_for_inputs(context, waiter, module);
}

/// Gives their folder.
std::string write_headers(const EmbedCall& call, const Embedded& embedded) {
  Context& context = call.context;
  std::string& folder = context.memory["header folder " + call.consumer];
  if (folder.empty()) {
    folder = formatted("{}/{}.embedded.dir", call.target["BINARY_DIR"], call.consumer);
    context.script.call("target_include_directories", {call.consumer, "PRIVATE", folder});
  }
  const std::string header = formatted("{}/{}.fatbin.h", folder, embedded.options.name);
  context.write(header, embedded.header());
  if (embedded.is_loadable) {
    context.write(header + "pp", cxx_header_for(embedded.options, embedded.macros));
    if (context.memory.count("typed " + call.consumer) == 1) {
      context.script.call("_fatbin_use_module_runtime", {call.consumer});
    }
  } else if (context.host.exists(header + "pp")) {
    context.script.call("file", {"REMOVE", header + "pp"});
  }
  return folder;
}

void add(const EmbedCall& call, const Embedded& embedded) {
  Memory& memory = call.context.memory;
  const EmbedOptions& options = embedded.options;
  const std::string id = fingerprint(
      formatted("{} {} {} {} {} {}", options.name, embedded.file, join(embedded.words, " "),
                static_cast<int>(call.form), call.extension, options.solid ? call.consumer : ""));
  std::string& known = memory[formatted("embedded {} {}", call.consumer, options.name)];
  if (known == id) {
    return;
  }
  if (!std::exchange(known, id).empty()) {
    throw Error(
        "it embeds another fatbin named '{}' already. Rename one of them, or give it a NAME.",
        options.name);
  }
  if (embedded.producer != nullptr &&
      std::exchange(memory[formatted("has {} {}", call.consumer, (*embedded.producer)["NAME"])],
                    "1")
          .empty()) {
    memory.append("embeds " + call.consumer, (*embedded.producer)["NAME"]);
  }
  const std::string folder = call.form == Form::llvm_ir ? "" : write_headers(call, embedded);
  if (options.solid && embedded.macros.empty()) {
    add_to_pack(call, embedded);
    return;
  }
  use_files(call, embedded, files_of(call, embedded, id));
  if (options.solid) {
    // A solid matrix is a pack of its own.
    const std::string file = formatted("{}/{}.unpack.{}", folder, options.name, call.extension);
    call.context.write(file, add_unpacker(call, options, file) + variant_unpackers(options));
  }
}

/// The device libraries that those of the call use and that the target lacks.
std::vector<Link> missing_libraries(const EmbedCall& call) {
  std::vector<Link> missing;
  Strings pending = call.keywords.has("DATA") ? Strings() : call.keywords.list("FATBINS");
  std::erase_if(pending,
                [&](const std::string& item) { return !joins_device_link(call.graph.find(item)); });
  for (std::set<std::string> seen; !pending.empty();) {
    const std::string user = (*call.graph.find(pending.back()))["NAME"];
    pending.pop_back();
    for (const Link& link : call.graph.walk(user, "", false)) {
      if (link.leads_to_fatbin() && link.name != user &&
          seen.insert(link.condition + link.name).second) {
        extend(pending, link.condition.empty() ? Strings{link.name} : Strings());
        if (joins_device_link(link.target) &&
            call.context.memory[formatted("has {} {}", call.consumer, link.name)].empty()) {
          missing.push_back(link);
        }
      }
    }
  }
  return missing;
}

}  // namespace

void embed(const EmbedCall& call) {
  if (call.keywords.has("HEADERS")) {
    add(call, describe_headers(call));
  }
  for (const std::string& item : call.keywords.list("FATBINS")) {
    add(call, describe_fatbin(call, item, call.keywords["NAME"]));
  }
}

void embed_used_libraries(const EmbedCall& call) {
  for (const Link& link : missing_libraries(call)) {
    if (link.condition.empty()) {
      add(call, describe_fatbin(call, link.name, ""));
    }
  }
}

void refuse_conditional_libraries(const EmbedCall& call) {
  if (const std::vector<Link> missing = missing_libraries(call); !missing.empty()) {
    throw Error(
        "the device library '{}' cannot be embedded, since it is linked through a generator "
        "expression. Name it in this call.",
        missing.front().name);
  }
}

void finish_consumer(Context& context, const std::string& consumer) {
  Memory& memory = context.memory;
  // One source for each pack has the functions of all its modules, and none of their data.
  for (const std::string& owner : memory.list("packs of " + consumer)) {
    const Strings pack = memory.list("pack " + owner);
    context.write(pack.at(0),
                  memory["reader of " + owner] +
                      module_unpackers({pack.at(1), pack.at(2)}, memory.list("modules " + owner)));
  }
  // The header of a fatbin that is no longer embedded could hide another of its name.
  const std::string& folder = memory["header folder " + consumer];
  for (const std::string& file : context.host.names_in(folder)) {
    const std::size_t end = file.find(".fatbin.h");
    if (end != std::string::npos &&
        memory[formatted("embedded {} {}", consumer, file.substr(0, end))].empty()) {
      context.script.call("file", {"REMOVE", formatted("{}/{}", folder, file)});
    }
  }
}

}  // namespace fatbin::plan
