#include "shrink/assemble.hpp"

#include <atomic>

#include "container/packer.hpp"
#include "image/cubin.hpp"
#include "inspect/amounts.hpp"
#include "inspect/kernels.hpp"
#include "shrink/assembly.hpp"
#include "shrink/choice.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

/// How a container gets machine code for one GPU.
struct Recipe {
  const Container* container;
  Arch arch;
  /// The PTX that the GPU would compile, or all the inputs that its driver would link.
  std::vector<const Entry*> sources;
  const Ptxas* ptxas = nullptr;
  std::optional<Entry> cubin = {};
};

/// nvcc's own link takes the device runtime only if something calls it.
std::vector<const Entry*> without_unused_runtime(std::vector<const Entry*> inputs) {
  std::set<std::string> needed;
  std::map<const Entry*, Strings> runtimes;
  for (const Entry* input : inputs) {
    const ImageSymbols symbols = symbols_in(*input).value_or(ImageSymbols());
    if (is_device_runtime(symbols)) {
      runtimes[input] = symbols.definitions;
    } else {
      needed.insert(symbols.missing_functions.begin(), symbols.missing_functions.end());
    }
  }
  for (const auto& [input, names] : runtimes) {
    if (inputs.size() > 1 &&
        std::ranges::none_of(names, [&](const auto& name) { return needed.contains(name); })) {
      std::erase(inputs, input);
    }
  }
  return inputs;
}

std::optional<Recipe> recipe_for(const DeviceCode& code, const Container& container,
                                 std::uint32_t sm) {
  const Role role = code.role_of(container);
  Recipe recipe{&container, {sm}, {}};
  if (code.needs_relink(container, sm)) {
    if (code.predict_relink(container, sm, {}).image != nullptr) {
      recipe.sources = without_unused_runtime(code.inputs_of_relink(container, sm));
    }
  } else if (role != Role::kept_input) {
    const Entry* image = role == Role::link_input ? predict_link(container, {sm}).image
                                                  : predict(container, sm, {}).image;
    if (image != nullptr && image->kind() == Kind::ptx && !image->is_opaque()) {
      recipe.sources = {image};
    }
  }
  for (const Entry* source : recipe.sources) {
    recipe.arch.suffix = std::max(recipe.arch.suffix, source->arch().suffix);
  }
  return recipe.sources.empty() ? std::nullopt : std::optional(recipe);
}

/// A cubin also takes over the later GPUs of its generation. One of those that would have compiled
/// other PTX gets a cubin too, or it would lose its own code.
std::vector<Recipe> recipes_for(const DeviceCode& code, const Container& container,
                                const std::vector<std::uint32_t>& listed) {
  std::set<std::uint32_t> gpus(listed.begin(), listed.end());
  std::ranges::copy(gpus_to_consider({&container, 1}), std::inserter(gpus, gpus.end()));
  std::vector<Recipe> recipes;
  for (const std::uint32_t sm : gpus) {
    const auto taken = std::find_if(recipes.rbegin(), recipes.rend(), [&](const Recipe& recipe) {
      return runs_on(Kind::cubin, recipe.arch, sm) == Fit::yes;
    });
    const bool is_listed = std::ranges::count(listed, sm) != 0;
    const auto recipe =
        is_listed || taken != recipes.rend() ? recipe_for(code, container, sm) : std::nullopt;
    if (recipe && (is_listed || (taken->sources != recipe->sources &&
                                 std::ranges::any_of(recipe->sources, is_ptx, &Entry::kind)))) {
      recipes.push_back(*recipe);
    }
  }
  return recipes;
}

/// The major release of CUDA that built the file, as far as its images show.
std::uint32_t release_of(const std::vector<Container>& containers) {
  std::uint32_t major = 0;
  for (const Container& container : containers) {
    for (const Entry& entry : container.entries) {
      major = std::max(
          major, oldest_driver_for(entry.kind(), entry.code_version(), entry.arch().sm).major);
    }
  }
  return major;
}

const Ptxas& ptxas_for(Recipe& recipe, std::uint32_t release, const ShrinkOptions& options) {
  const bool is_renamed = current_number(recipe.arch.sm) == 110;
  const Version gpu = first_driver_for_gpu(is_renamed ? 101 : recipe.arch.sm);
  Version oldest = gpu;
  for (const Entry* source : recipe.sources) {
    oldest = std::max(oldest, oldest_driver_for(source->kind(), source->code_version(), 0));
  }
  // No driver that knows the GPU is older than the GPU.
  const Ptxas& ptxas = options.assembly->assemblers().choose(
      oldest, options.driver ? options.driver->major : std::max(release, gpu.major));
  recipe.arch.sm = numbers_of(recipe.arch.sm, ptxas.release).front();
  return ptxas;
}

/// It is stored like its PTX, so that no driver is lost to a codec.
Entry entry_for(const Recipe& recipe, const Blob& cubin, std::optional<Version> driver) {
  const Entry& source = *recipe.sources.front();
  const Entry entry = make_entry(
      {Kind::cubin, recipe.arch, cubin, std::string(source.identifier())}, PackOptions());
  const bool has_zstd = source.codec() == Codec::zstd && !recipe.container->is_link_result &&
                        driver.value_or(first_driver_with_zstd) >= first_driver_with_zstd;
  return entry.recompressed(
      compression_for(has_zstd ? CompressMode::balance : CompressMode::speed));
}

void follow(std::vector<Recipe>& recipes, const DeviceCode& code, const Subject& subject,
            const ShrinkOptions& options) {
  const std::uint32_t release = release_of(code.containers());
  std::vector<std::uint64_t> sizes;
  double total = 0;
  for (Recipe& recipe : recipes) {
    recipe.ptxas = &ptxas_for(recipe, release, options);
    // Even the smallest is worth a thread.
    sizes.push_back(std::uint64_t{64} << 10);
    for (const Entry* source : recipe.sources) {
      sizes.back() += source->size();
    }
    total += static_cast<double>(sizes.back());
  }
  std::atomic<bool> has_failed = false;
  parallel_for(sizes, [&](std::size_t index) {
    Recipe& recipe = recipes[index];
    const Container& container = *recipe.container;
    if (has_failed) {
      return;
    }
    try {
      const Blob cubin =
          container.is_link_result
              ? options.assembly->link(*recipe.ptxas, recipe.sources, recipe.arch)
              : options.assembly->assemble(*recipe.ptxas, *recipe.sources.front(), recipe.arch,
                                           container.in_relocatable_section);
      recipe.cubin = entry_for(recipe, cubin, options.driver);
    } catch (const Error& error) {
      has_failed = true;
      throw Error("{}, for sm_{}: {}", describe_container(code.containers(), container.number),
                  recipe.arch.name(), error.what());
    }
    subject.advance(static_cast<double>(sizes[index]) / total);
  });
}

}  // namespace

Plan plan_assembling(const DeviceCode& code, const Subject& subject, const ShrinkOptions& options) {
  Plan plan;
  std::vector<Recipe> recipes;
  for (const Container& container : code.containers()) {
    const std::vector<Recipe> own = recipes_for(code, container, options.gpus);
    plan.choices.push_back({container.entries, container.entries, !own.empty()});
    if (can_be_pruned(container)) {
      recipes.insert(recipes.end(), own.begin(), own.end());
    }
  }
  std::vector<std::uint32_t> unserved = options.gpus;
  std::erase_if(unserved, [&](std::uint32_t sm) { return code.serves(sm); });
  if (!unserved.empty() && !code.served_gpus().empty()) {
    plan.notes.push_back(formatted("it has neither machine code nor PTX for {}, and only {}",
                                   list_gpus(unserved), code.describe_served()));
    if (subject.named) {
      throw Error("{}", plan.notes.back());
    }
  }
  follow(recipes, code, subject, options);
  std::map<std::string, std::size_t> counts;
  for (const Recipe& recipe : recipes) {
    ++counts[formatted("sm_{} with the ptxas of CUDA {}", recipe.arch.name(),
                       recipe.ptxas->release.name())];
    Choice& choice = plan.choices[recipe.container->number];
    if (recipe.cubin) {
      choice.entries.push_back(*recipe.cubin);
      choice.entries_for_driver.push_back(*recipe.cubin);
    }
  }
  for (const auto& [what, count] : counts) {
    plan.notes.push_back(formatted("assembled {} for {}", counted(count, "module"), what));
  }
  return plan;
}

}  // namespace fatbin
