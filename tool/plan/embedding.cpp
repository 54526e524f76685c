#include "plan/embedding.hpp"

#include "plan/expressions.hpp"
#include "support/error.hpp"

namespace fatbin::plan {
namespace {

void check_what_to_embed(const Keywords& keywords) {
  const Strings fatbins = keywords.list("FATBINS");
  if (keywords.has("NAME") && !is_identifier(keywords["NAME"])) {
    throw Error("NAME must be a C identifier, not '{}'.", keywords["NAME"]);
  }
  for (const auto& [keyword, words] : keywords.uses()) {
    if (words.empty() && keyword != "FATBINS") {
      throw Error("{} needs a value.", keyword);
    }
  }
  if (!keywords.has("HEADERS")) {
    keywords.refuse("BASE_DIRS", "it belongs to HEADERS.");
    if (fatbins.empty()) {
      throw Error("name at least one add_fatbin target or file to embed.");
    }
    keywords.refuse(fatbins.size() > 1 ? "NAME" : "",
                    "it names one fatbin. Give each a call of its own.");
  } else if (!fatbins.empty()) {
    throw Error("HEADERS needs a call of its own, without '{}'.", join(fatbins, " "));
  } else if (!keywords.has("NAME")) {
    throw Error("HEADERS needs a NAME, with which the generated names start.");
  } else {
    keywords.refuse("SOLID RELOCATABLE LARGE DATA", "it is for device code, not for HEADERS.");
  }
}

Form form_for(const Keywords& keywords, const Record& target, const Folder& folder) {
  const std::string& format = keywords["FORMAT"];
  if (target["TYPE"] == "UTILITY" && format == "LLVM_IR" && !keywords.has("SOLID")) {
    return Form::llvm_ir;
  }
  if (target.is_on("IMPORTED") || is_one_of(target["TYPE"], "UTILITY INTERFACE_LIBRARY")) {
    throw Error("this target compiles nothing. Embed into a program or a library that does.");
  }
  const bool is_object_library = target["TYPE"] == "OBJECT_LIBRARY";
  if (format == "SOURCE" || (format.empty() && (is_object_library || folder.triple().empty()))) {
    return Form::source;
  }
  if (is_object_library) {
    throw Error("CMake drops ready-made objects from an object library. Use FORMAT SOURCE.");
  }
  if (folder.triple().empty()) {
    throw Error("there is no object writer for {} on {}. Use FORMAT SOURCE.",
                folder["CMAKE_SYSTEM_NAME"], folder["CMAKE_SYSTEM_PROCESSOR"]);
  }
  return format == "LLVM_IR" ? Form::llvm_object : Form::object;
}

/// What symbols end in. A linker takes a symbol from the first library that has it, so another
/// project's fatbin of one name needs another tag. No path goes into it, which keeps builds
/// reproducible, and a later edit does not change it, which would compile host code again.
std::string tag_for(const EmbedCall& call, const Embedded& embedded) {
  Context& context = call.context;
  // All who embed one file share its tag, so that a program holds it once. A pack has one tag too.
  std::string& tag =
      context.memory[embedded.options.solid
                         ? "tag of " + call.consumer
                         : formatted("tag {} {}", embedded.options.name, embedded.file)];
  if (!tag.empty()) {
    return tag;
  }
  const std::string names = formatted("{};{};{}", call.call["PROJECT"], call.consumer,
                                      embedded.options.solid ? "" : embedded.options.name);
  std::string content = names;
  Strings files = embedded.headers;
  if (const Record* producer = embedded.producer;
      producer != nullptr && !producer->is_on("IMPORTED")) {
    content += (*producer)["INTERFACE_COMPILE_DEFINITIONS"] + (*producer)["FATBIN_ARCHITECTURES"];
    for (const std::string& source : producer->list("_FATBIN_SOURCES")) {
      files.push_back(absolute_in((*producer)["SOURCE_DIR"], source));
    }
  } else if (files.empty()) {
    files = {embedded.file};
  }
  for (const std::string& file : files) {
    // The build makes those in its own folder.
    const bool is_given = !file.starts_with(context.folder["CMAKE_BINARY_DIR"] + "/");
    const std::optional<Blob> bytes = is_given ? context.host.read(file) : std::nullopt;
    content += fingerprint(bytes ? bytes->bytes().substr(0, std::size_t{1} << 20) : "");
  }
  return tag = context.host.first_value("tag " + names, fingerprint(content).substr(0, 12));
}

void choose_words(const EmbedCall& call, const std::string& item, Embedded& embedded) {
  const Keywords& keywords = call.keywords;
  const std::string image = embedded.producer != nullptr ? (*embedded.producer)["FATBIN_IMAGE"]
                            : item.ends_with(".optixir") ? "optix-ir"
                                                         : "";
  if (!embedded.macros.empty()) {
    keywords.refuse("RELOCATABLE",
                    formatted("the variants of '{}' would clash in a device link.", item));
  }
  if (!image.empty()) {
    keywords.refuse("SOLID",
                    formatted("an unpacker gives a fatbin, and '{}' is a bare image.", item));
  }
  Strings& words = embedded.words;
  if (keywords.has("DATA") || image == "optix-ir") {
    keywords.refuse("SOLID RELOCATABLE", formatted("'{}' is embedded as plain bytes.", item));
    words = embedded.macros.empty() ? Strings{"--data"} : Strings{"--data", "--variants"};
  } else if (joins_device_link(embedded.producer) || keywords.has("RELOCATABLE")) {
    keywords.refuse("SOLID LARGE",
                    formatted("nvlink would not find the code of the relocatable '{}'.", item));
    if (call.form >= Form::llvm_ir) {
      throw Error("the relocatable '{}' needs FORMAT OBJECT or SOURCE.", item);
    }
    words = {"--relocatable"};
  }
  embedded.is_loadable =
      words.empty() && !is_device_library(embedded.producer) && !embedded.file.ends_with(".ltoir");
  extend(words, is_device_library(embedded.producer) && !has(words, "--relocatable")
                    ? Strings{"--one-container"}
                    : Strings());
  extend(words, keywords.has("LARGE") ? Strings{"--large"} : Strings());
  if (keywords.has("SOLID")) {
    const std::string& effort = keywords.has("COMPRESS") || embedded.producer == nullptr
                                    ? keywords["COMPRESS"]
                                    : (*embedded.producer)["_FATBIN_COMPRESS"];
    words.emplace_back("--solid");
    extend(words,
           is_one_of(effort, "speed size") ? Strings{"--compress-mode=" + effort} : Strings());
  }
}

}  // namespace

EmbedCall::EmbedCall(Context& where, const Record& its_call, const Graph& targets)
    : context(where),
      call(its_call),
      graph(targets),
      keywords(its_call, "FATBINS"),
      target(where.request.get("target", its_call["CONSUMER"])),
      consumer(target["NAME"]) {
  keywords.check("BASE_DIRS", [&](const std::string& word) {
    const Record* file = where.request.find("file", word);
    return graph.find(word) != nullptr || file == nullptr || file->has("PATH");
  });
  keywords.choose("FORMAT", "OBJECT SOURCE LLVM_IR");
  keywords.choose("COMPRESS", "speed balance size");
  keywords.refuse(keywords.has("SOLID") ? "" : "COMPRESS",
                  "it sets the effort of SOLID. Give it to add_fatbin instead.");
  check_what_to_embed(keywords);
  form = form_for(keywords, target, where.folder);
  for (const auto& [name, ending] : {std::pair("CUDA", "cu"), {"CXX", "cpp"}, {"C", "c"}}) {
    if (call.is_on(formatted("CMAKE_{}_COMPILER_LOADED", name))) {
      language = name;
      extension = ending;
    }
  }
  if (language.empty() && form != Form::llvm_ir) {
    throw Error("the project must enable C, CXX or CUDA.");
  }
}

std::string Embedded::header() const {
  return !macros.empty()    ? header_for_variants(options, macros)
         : !headers.empty() ? header_for_headers(options)
                            : header_for(options);
}

bool joins_device_link(const Record* target) {
  return target != nullptr && is_device_library(target) && !target->has("FATBIN_VARIANT_MACROS") &&
         !target->has("FATBIN_IMAGE");
}

Embedded describe_fatbin(const EmbedCall& call, const std::string& item, const std::string& name) {
  Embedded embedded{.options = {.name = name, .solid = call.keywords.has("SOLID")},
                    .producer = call.graph.find(item)};
  std::string own_name;
  if (const Record* producer = embedded.producer) {
    embedded.file = file_of_fatbin(*producer);
    if (embedded.file.empty()) {
      throw Error("the target '{}' was not made by add_fatbin.", item);
    }
    embedded.macros = producer->list("FATBIN_VARIANT_MACROS");
    own_name = split((*producer)["NAME"], ":").back();
  } else if (call.keywords.has("DATA") ||
             is_one_of(extension_of(item), ".fatbin .cubin .ptx .ltoir .tilebc .optixir")) {
    embedded.file = call.context.file(item)["PATH"];
    own_name = stem_of(embedded.file);
  } else {
    throw Error(
        "'{}' is neither an add_fatbin target nor a .fatbin, .cubin or .ptx file. Call add_fatbin "
        "first, or add DATA to embed any file as it is.",
        item);
  }
  embedded.options.name = name.empty() ? identifier_for(own_name) : name;
  choose_words(call, item, embedded);
  // A custom target has no header to lead it to tagged names.
  embedded.options.tag = call.form == Form::llvm_ir ? "" : tag_for(call, embedded);
  return embedded;
}

Embedded describe_headers(const EmbedCall& call) {
  Context& context = call.context;
  const std::string& source_folder = context.folder["CMAKE_CURRENT_SOURCE_DIR"];
  Embedded embedded{.options = {.name = call.keywords["NAME"]}};
  Strings words = {"--nvrtc-headers"};
  for (const std::string& folder : call.keywords.has("BASE_DIRS")
                                       ? call.keywords.list("BASE_DIRS")
                                       : Strings{source_folder, context.folder.name}) {
    words.push_back("--base-dir=" + absolute_in(source_folder, folder));
  }
  for (const std::string& header : call.keywords.list("HEADERS")) {
    words.push_back(embedded.headers.emplace_back(context.file(header)["PATH"]));
  }
  std::string text;
  for (const std::string& word : words) {
    text += formatted("\"{}\"\n", replace_all(replace_all(word, "\\", "\\\\"), "\"", "\\\""));
  }
  const std::string& name = embedded.options.name;
  std::string& file = context.memory[formatted("headers {} {}", name, fingerprint(text))];
  if (file.empty()) {
    file = formatted("{}/{}.headers{}.dir{}/options.txt", context.folder.name, name,
                     context.memory.count("headers " + name), context.folder.config);
    context.script.call("file", {"GENERATE", "OUTPUT", file, "CONTENT", text});
  }
  embedded.file = file;
  embedded.options.tag = call.form == Form::llvm_ir ? "" : tag_for(call, embedded);
  return embedded;
}

}  // namespace fatbin::plan
