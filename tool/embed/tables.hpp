// Embeddings of many things, which a program finds through constant tables.
#pragma once

#include "container/variant_list.hpp"
#include "embed/embedding.hpp"

namespace fatbin {

/// Relocatable variants become plain data, since their symbols would clash in a device link.
Embedding prepare_variants(const VariantList& list, const EmbedOptions& options);

/// Each header is named by its path below the innermost of `base_folders` that holds it.
Embedding prepare_headers(const Strings& paths, const Strings& base_folders,
                          const EmbedOptions& options);

}  // namespace fatbin
