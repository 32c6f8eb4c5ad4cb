#include "engines/torch/losses.h"

#include <ATen/ops/huber_loss.h>
#include <ATen/ops/maximum.h>
#include <ATen/ops/minimum.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros.h>

#include <cmath>
#include <numbers>
#include <variant>

namespace hogpen {
namespace {

using Labels = std::vector<at::Tensor>;

// For each row.
struct Policy {
  at::Tensor log_probability;
  at::Tensor entropy;
  at::Tensor value;
};

Policy Evaluate(const Distribution& policy, const at::Tensor& outputs, const Labels& labels) {
  const at::Tensor zeros = at::zeros({outputs.size(0)}, outputs.options());
  Policy result{zeros, zeros, outputs.select(1, policy.value_at())};
  int64_t choice = 0;
  int64_t first = 0;
  for (const Distribution::Block& block : std::span(policy.blocks).first(policy.block_count)) {
    const auto runs = std::span(policy.runs).subspan(block.first_run, block.runs);
    int64_t choices = 0;
    int64_t width = 0;
    for (const Distribution::Run& run : runs) {
      choices += run.count;
      width += int64_t{run.count} * run.size;
    }
    const auto by_time = [&](const at::Tensor& all, int64_t start, int64_t size) {
      return all.narrow(1, start, block.times * size).reshape({-1, block.times, size});
    };
    at::Tensor logits = by_time(outputs, first, width);
    if (policy.masked)
      logits = logits.masked_fill(by_time(labels[2], first, width).eq(0), -INFINITY);
    const at::Tensor chosen = by_time(labels[0], choice, choices).to(at::kLong).unsqueeze(3);
    for (int64_t place = 0, index = 0; const auto [count, size] : runs) {
      const at::Tensor logs = logits.narrow(2, place, int64_t{count} * size)
                                  .reshape({-1, block.times, count, size})
                                  .log_softmax(3);
      result.log_probability =
          result.log_probability.add(logs.gather(3, chosen.narrow(2, index, count)).sum({1, 2, 3}));
      result.entropy =
          result.entropy.sub(logs.exp().mul(logs.masked_fill(logs.isneginf(), 0)).sum({1, 2, 3}));
      place += int64_t{count} * size;
      index += count;
    }
    choice += block.times * choices;
    first += block.times * width;
  }
  if (policy.continuous == 0) return result;
  const at::Tensor means = outputs.narrow(1, policy.mean_at(0), policy.continuous);
  const at::Tensor log_stds = outputs.narrow(1, policy.log_std_at(0), policy.continuous);
  const at::Tensor log_scales = log_stds.add(std::log(2 * std::numbers::pi) / 2);
  const at::Tensor squares = labels[1].sub(means).div(log_stds.exp()).square();
  result.log_probability = result.log_probability.sub(squares.div(2).add(log_scales).sum(1));
  result.entropy = result.entropy.add(log_scales.add(0.5).sum(1));
  return result;
}

TorchLoss Of(const ActionValueLoss& loss, const at::Tensor& outputs, const Labels& labels) {
  const at::Tensor& given = labels[ActionValueLoss::kChoice];
  const at::Tensor chosen =
      at::where(given.eq(ActionValueLoss::kLargest), outputs.argmax(1, /*keepdim=*/true), given);
  const at::Tensor values = outputs.gather(1, chosen);
  const at::Tensor mean =
      at::huber_loss(values, labels[ActionValueLoss::kTarget], at::Reduction::Mean, loss.threshold);
  return {mean, {mean, values.detach().mean()}};
}

TorchLoss Of(const PolicyGradientLoss& loss, const at::Tensor& outputs, const Labels& labels) {
  const auto label = [&](PolicyGradientLoss::Label which) { return labels[which].squeeze(1); };
  const Policy policy = Evaluate(loss.policy, outputs, labels);
  const at::Tensor policy_loss =
      policy.log_probability.mul(label(PolicyGradientLoss::kAdvantage)).mean().neg();
  const at::Tensor value_loss = at::huber_loss(policy.value, label(PolicyGradientLoss::kTarget),
                                               at::Reduction::Mean, loss.threshold);
  const at::Tensor entropy = policy.entropy.mean();
  return {policy_loss.add(value_loss, loss.value_weight).sub(entropy, loss.entropy_weight),
          {policy_loss, value_loss, entropy}};
}

TorchLoss Of(const ClippedSurrogateLoss& loss, const at::Tensor& outputs, const Labels& labels) {
  using Loss = ClippedSurrogateLoss;
  const auto label = [&](Loss::Label which) { return labels[which].squeeze(1); };
  const Policy policy = Evaluate(loss.policy, outputs, labels);
  const at::Tensor log_ratio = policy.log_probability.sub(label(Loss::kLogProbability));
  const at::Tensor ratio = log_ratio.clamp_max(Loss::kLargestLogRatio).exp();
  const at::Tensor advantages = label(Loss::kAdvantage);
  const at::Tensor policy_loss =
      at::minimum(ratio.mul(advantages), ratio.clamp(1 - loss.clip, 1 + loss.clip).mul(advantages))
          .mean()
          .neg();

  at::Tensor squares = policy.value.sub(label(Loss::kTarget)).square();
  if (loss.value_clip > 0) {
    const at::Tensor old = label(Loss::kValue);
    const at::Tensor held = policy.value.sub(old).clamp(-loss.value_clip, loss.value_clip).add(old);
    squares = at::maximum(squares, held.sub(label(Loss::kTarget)).square());
  }
  const at::Tensor value_loss = squares.mean().div(2);
  const at::Tensor entropy = policy.entropy.mean();
  const at::Tensor change = ratio.detach().sub(1);
  return {policy_loss.add(value_loss, loss.value_weight).sub(entropy, loss.entropy_weight),
          {policy_loss, value_loss, entropy, change.sub(log_ratio.detach()).mean(),
           change.abs().gt(loss.clip).to(at::kFloat).mean()}};
}

TorchLoss Of(const TemporalDifferenceLoss& loss, const at::Tensor& outputs, const Labels& labels) {
  using Loss = TemporalDifferenceLoss;
  const std::vector<at::Tensor> parts = outputs.split(loss.actions, 1);
  const at::Tensor chooser =
      loss.masked ? parts.back().masked_fill(labels[Loss::kNextMask].eq(0), -INFINITY)
                  : parts.back();
  const at::Tensor& discount = labels[Loss::kDiscount];
  const at::Tensor future =
      parts[1].gather(1, chooser.argmax(1, /*keepdim=*/true)).masked_fill(discount.eq(0), 0);
  const at::Tensor values = parts[0].gather(1, labels[Loss::kChoice].to(at::kLong));
  const at::Tensor targets = labels[Loss::kReward].addcmul(discount, future).detach();
  const at::Tensor mean = values.sub(targets).square().mul(labels[Loss::kWeight]).mean().div(2);
  return {mean, {mean, values.detach().mean()}};
}

TorchLoss Of(const SoftActorCriticLoss& loss, const at::Tensor& outputs, const Labels& labels) {
  using Loss = SoftActorCriticLoss;
  const auto entropy_of = [&](int64_t first, const at::Tensor& noise) {
    const at::Tensor draw = outputs.narrow(1, first, loss.size);
    const at::Tensor log_slopes =
        at::softplus(draw.mul(-2)).add(draw).sub(std::numbers::ln2).mul(-2);
    return outputs.narrow(1, first + loss.size, loss.size)
        .add(log_slopes)
        .sum(1, /*keepdim=*/true)
        .sub(noise);
  };
  const auto lower = [&](Loss::Output pair) {
    return outputs.narrow(1, pair, 2).amin(1, /*keepdim=*/true);
  };
  const at::Tensor log_temperature = outputs.narrow(1, Loss::kLogTemperature, 1);
  const at::Tensor temperature = log_temperature.detach().exp();
  const at::Tensor future = lower(Loss::kNext)
                                .addcmul(temperature, entropy_of(Loss::kDraws + (2 * loss.size),
                                                                 labels[Loss::kNextNoise]));
  const at::Tensor targets =
      labels[Loss::kReward].addcmul(labels[Loss::kDiscount], future).detach();
  const at::Tensor values = outputs.narrow(1, Loss::kTaken, 2);
  const at::Tensor value_loss = values.sub(targets).square().mul(labels[Loss::kWeight]).mean();
  const at::Tensor entropy = entropy_of(Loss::kDraws, labels[Loss::kNoise]);
  const at::Tensor policy_loss = lower(Loss::kDrawn).addcmul(temperature, entropy).mean().neg();
  const at::Tensor temperature_loss =
      log_temperature.mul(entropy.detach().sub(loss.target_entropy)).mean();
  return {value_loss.add(policy_loss).add(temperature_loss, loss.learns_temperature ? 1 : 0),
          {value_loss, values.mean(), policy_loss, entropy.mean(), temperature.mean()}};
}

}  // namespace

TorchLoss MeanLoss(const Objective& objective, const at::Tensor& outputs, const Labels& labels) {
  return std::visit([&](const auto& loss) { return Of(loss, outputs, labels); }, objective);
}

}  // namespace hogpen
