#include "verify/runner.h"

#include <algorithm>

namespace surefoot::verification {
namespace {

std::vector<std::string> kernel_names(const std::vector<sfp_timing>& timings) {
  std::vector<std::string> names;
  for (const sfp_timing& timing : timings) {
    if (std::ranges::find(names, timing.kernel) == names.end()) names.emplace_back(timing.kernel);
  }
  return names;
}

}  // namespace

Outcome Runner::run(const Trial& trial, bool timed) {
  try {
    if (std::optional<std::string> objection = choice_.device->objection_to(trial.job.graph)) {
      return {.absence = Absence{true, std::move(*objection)}};
    }
    if (trial.history) run(*trial.history, false);
    return run(trial.job, timed);
  } catch (const Error& error) {
    if (error.status() == SF_CANCELLED) throw;
    fail(error.status(), "{} failed at {}: {}", verdict().id, trial.label.name, error.what());
  }
}

void Runner::free_weights() {
  for (const auto& [place, id] : std::exchange(weights_, {})) choice_.device->free_weight(id);
}

Outcome Runner::run(const Job& job, bool timed) {
  Device& device = *choice_.device;
  const std::vector<sfp_id> weights = weights_for(job.graph);
  const auto most_rows = static_cast<uint32_t>(job.batches.front().tokens.size());
  const sfp_id program = device.compile(job.graph.view(), {weights.data(), cache_for(job), most_rows, kOutputRows - 1,
                                                           nullptr, job.batches.front().frames.count});

  Outcome outcome;
  std::vector<size_t> rows_fed(job.inputs.size());
  for (Batch batch : job.batches) {
    control_.stop_if_cancelled();
    size_t input = 0;
    for (sfp_id id = 0; id < job.graph.ops().size(); ++id) {
      if (job.graph.op({id}).kind != SFP_OP_INPUT) continue;
      const size_t rows = batch.rows(job.graph.op({id}).rows);
      device.write(program, {id}, job.inputs[input].part(rows_fed[input], rows));
      rows_fed[input++] += rows;
    }
    batch.timed = timed;
    device.run(program, batch);
    finish_step();
    outcome.kernels.push_back(timed ? kernel_names(device.timings()) : std::vector<std::string>());
    if (job.result.index == SFP_NONE) continue;

    const sfp_op& result = job.graph.op(job.result);
    Matrix values = Matrix::zeros(batch.rows(result.rows), result.columns);
    device.read(program, job.result, values.values);
    outcome.values.columns = result.columns;
    outcome.values.append(values.values);
  }
  device.free_program(program);
  return outcome;
}

std::vector<sfp_id> Runner::weights_for(const Graph& graph) {
  std::vector<sfp_id> ids;
  for (const sfp_weight& weight : graph.weights()) {
    control_.stop_if_cancelled();
    const Place place(weight.path, weight.offset, weight.format, weight.scales.offset, weight.zero_points.offset);
    auto found = weights_.find(place);
    if (found == weights_.end()) found = weights_.emplace(place, choice_.device->load_weight(weight)).first;
    ids.push_back(found->second);
  }
  return ids;
}

sfp_id Runner::cache_for(const Job& job) {
  const sfp_graph view = job.graph.view();
  std::vector<std::array<uint32_t, 3>> shapes;
  for (const sfp_cache_layer& layer : std::span(view.cache_layers, view.cache_layer_count)) {
    shapes.push_back({layer.heads, layer.head_size, layer.format});
  }
  Cache& cache = caches_[shapes];
  if (cache.id == SFP_NONE) cache.id = choice_.device->create_cache(job.graph.view());
  const uint32_t last_page = std::ranges::max(job.batches.back().pages);
  for (; cache.pages <= last_page; ++cache.pages) choice_.device->add_page(cache.id, cache.pages);
  return cache.id;
}

void Runner::finish_step() {
  bool abandoned = false;
  while (!choice_.device->wait(std::chrono::milliseconds(20))) {
    if (abandoned || !control_.cancelled()) continue;
    choice_.device->abandon();
    abandoned = true;
  }
  if (abandoned) fail(SF_CANCELLED, "cancelled");
}

}  // namespace surefoot::verification
