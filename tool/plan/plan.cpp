#include "plan/plan.hpp"

#include "plan/answers.hpp"
#include "plan/embedding.hpp"
#include "plan/fatbin.hpp"
#include "support/error.hpp"

namespace fatbin::plan {
namespace {

template <typename Work>
void for_call(const Record& call, const Work& work) {
  about(formatted("{}({})", call.kind, call.name), work);
}

void answer_question(Context& context, const std::string& question) {
  static const std::map<std::string, void (*)(Context&, const Record&)> answers = {
      {"architectures", answer_architectures},
      {"variants", answer_variants},
      {"supported", answer_supported_architectures},
      {"shrinking", answer_shrinking},
      {"test", answer_test}};
  const Record& call = context.request.last();
  for_call(call, [&] { answers.at(question)(context, call); });
}

/// A library may come after the fatbin that links it, so all are settled first.
void read_fatbins(Context& context, std::deque<Fatbin>& fatbins) {
  const std::size_t first = fatbins.size();
  for (const Record* call : context.request.all("add_fatbin")) {
    for_call(*call, [&] { settle(fatbins.emplace_back(context, *call)); });
  }
  for (std::size_t index = first; index < fatbins.size(); ++index) {
    for_call(fatbins[index].call, [&] { divide(fatbins[index]); });
  }
}

void wait_for_inputs(const Fatbin& fatbin) {
  Context& context = fatbin.context;
  for (const Record* producer : fatbin.producers) {
    context.wait_for_fatbin(fatbin.name, *producer);
  }
  for (const Record* library :
       fatbin.is("RELOCATABLE") ? std::vector<const Record*>() : fatbin.libraries) {
    context.wait_for_fatbin(fatbin.name, *library);
  }
  for (const Archive& archive : fatbin.archives) {
    if (archive.is_target) {
      context.order(fatbin.name, archive.name);
    }
  }
}

void plan_folder(Context& context) {
  const Graph graph(context.request, context.request, context.memory);
  for (const auto stage : {embed, embed_used_libraries}) {
    for (const Record* call : context.request.all("embed_fatbin")) {
      for_call(*call, [&] { stage(EmbedCall(context, *call, graph)); });
    }
  }
  std::deque<Fatbin> fatbins;
  read_fatbins(context, fatbins);
  // Which of them can hand their rules to it shows at the end of the project.
  std::string builder;
  if (context.folder.are_too_many(fatbins.size())) {
    builder = formatted("fatbin.build{}", context.memory.count("builders"));
    context.script.call("add_library", {builder, "INTERFACE"});
    context.script.set(builder, "FOLDER", "Fatbin");
  }
  for (const Fatbin& fatbin : fatbins) {
    context.memory["builder " + fatbin.name] = builder;
    for_call(fatbin.call, [&] { add_rules(fatbin); });
    wait_for_inputs(fatbin);
  }
}

void finish_embeddings(Context& context, const std::deque<Request>& folders) {
  for (const auto stage : {embed_used_libraries, refuse_conditional_libraries}) {
    for (const Request& folder : folders) {
      const Graph graph(context.request, folder, context.memory);
      for (const Record* call : folder.all("embed_fatbin")) {
        for_call(*call, [&] { stage(EmbedCall(context, *call, graph)); });
      }
    }
  }
  for (const std::string& consumer : distinct(context.request.get("project").list("CONSUMERS"))) {
    finish_consumer(context, consumer);
  }
}

void finish_project(Context& context) {
  std::deque<Request> folders;
  for (const std::string& path : context.request.get("project").list("REQUESTS")) {
    const auto request = context.host.read(path);
    if (!request) {
      throw Error("{} is gone; configure again", path);
    }
    folders.emplace_back(replace_all(request->bytes(), "\t\r\n", "\t\n"));
  }
  finish_embeddings(context, folders);

  // The same requests give the same fatbins again. What they add to a script is there already.
  Script repeated;
  std::deque<Context> contexts;
  std::deque<Fatbin> fatbins;
  for (const Request& folder : folders) {
    read_fatbins(contexts.emplace_back(context, repeated, &folder), fatbins);
  }
  repeated = {};
  std::vector<Finished> all;
  for (const Fatbin& fatbin : fatbins) {
    const Graph graph(context.request, fatbin.context.request, context.memory);
    all.push_back({fatbin, context, graph, context.request.get("target", fatbin.name),
                   graph.walk(fatbin.name, fatbin.call["FOLDER_LIBRARIES"], true)});
    for_call(fatbin.call, [&] {
      refuse_late_changes(all.back());
      choose_builder(all.back());
      provide_options(all.back());
    });
  }
  order_builds(context, all);
  std::ranges::move(repeated.calls, std::back_inserter(context.script.calls));
}

}  // namespace

Script make_plan(std::string_view request, Session& session) {
  Script script;
  const Request asked(request);
  Context context(session, asked, script);
  if (const std::vector<const Record*> questions = asked.all("question"); !questions.empty()) {
    answer_question(context, questions.front()->name);
  } else if (asked.find("project", "") != nullptr) {
    finish_project(context);
  } else {
    plan_folder(context);
  }
  return script;
}

}  // namespace fatbin::plan
