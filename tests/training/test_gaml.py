"""The property that defines each module of GAML-YOLO."""

import math

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from yardwatch.training.networks.gaml.attention import Ecam, Lska, PartialConv, Smu
from yardwatch.training.networks.gaml.epiou import epiou_loss
from yardwatch.training.networks.gaml.fenn import Fenn, Inpool, Ssff, gathered
from yardwatch.training.networks.gaml.gmet import SelectiveScan, Ss2d
from yardwatch.training.networks.gaml.scan import recurrence

pytestmark = pytest.mark.usefixtures("seeded")


def plain_s6(scan, direction, sequence):
    """The state-space equations, one step at a time, for a (steps, C) sequence."""
    state, outputs = 0, []
    for u in sequence:
        coarse, b, c = (u @ scan.select[direction]).split(scan.sizes)
        step = functional.softplus(coarse @ scan.to_step[direction] + scan.step_bias[direction])
        a = -scan.log_rates[direction].exp()
        state = (step[:, None] * a).exp() * state + torch.outer(step * u, b)
        outputs.append(state @ c + scan.skip[direction] * u)
    return torch.stack(outputs)


@pytest.mark.parametrize("steps", [1, 2, 3, 8, 13, 1001])
def test_the_recurrence_and_its_gradients_match_a_plain_loop(steps):
    decays, inputs, weights = torch.rand(3, steps, 2, 3, dtype=torch.float64).unbind()
    decays[steps // 2, 0] = 0
    sources = decays.clone().requires_grad_(), inputs.clone().requires_grad_()
    states = [0]
    for decay, value in zip(*sources, strict=True):
        states.append(decay * states[-1] + value)
    expected, found = torch.stack(states[1:]), recurrence(*sources)
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(result, sources, weights) for result in (found, expected)))


def test_ss2d_sums_plain_scans_along_rows_and_columns_both_ways():
    module, features = Ss2d(6), torch.randn(2, 6, 3, 5)
    for weights in module.parameters():
        nn.init.normal_(weights, std=0.5)
    cells = torch.arange(15).reshape(3, 5)
    rows, columns = cells.flatten(), cells.T.flatten()
    for picture, found in zip(features, module(features), strict=True):
        expected = torch.zeros(15, 6)
        for direction, path in enumerate([rows, columns, rows.flip(0), columns.flip(0)]):
            expected[path] += plain_s6(module.scan, direction, picture.flatten(1).T[path])
        assert_close(found, expected.T.reshape(6, 3, 5), atol=1e-4, rtol=1e-4)


def test_the_scan_keeps_full_precision_under_mixed_precision():
    scan, sequences = SelectiveScan(8), torch.randn(200, 1, 4, 8)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = scan(sequences)
    assert torch.equal(mixed, scan(sequences))


def test_lska_weighs_by_an_11_by_11_field():
    features = torch.randn(1, 4, 15, 15, requires_grad=True)
    Lska(4)(features)[0, 0, 7, 7].backward()
    field = torch.zeros(15, 15, dtype=torch.bool)
    field[2:13, 2:13] = True
    assert torch.equal(features.grad[0, 1] != 0, field)


def test_a_partial_convolution_touches_a_quarter_of_the_channels():
    features = torch.randn(1, 16, 4, 4)
    changed = (PartialConv(16)(features) != features).flatten(2).any(2)
    assert changed[0].tolist() == [True] * 4 + [False] * 12


def test_smu_sharpens_into_a_leaky_relu():
    smu, values = Smu(), torch.linspace(-3, 3, 25)
    assert not torch.allclose(smu(values), functional.leaky_relu(values, 0.25), atol=0.01)
    nn.init.constant_(smu.sharpness, 1e4)
    assert_close(smu(values), functional.leaky_relu(values, 0.25))


def test_ecam_raises_each_channel_by_a_factor_between_1_and_e():
    features = 10 * torch.randn(2, 16, 4, 4)
    factors = (Ecam(16).eval()(features) / features).flatten(2)
    assert_close(factors, factors[..., :1].expand_as(factors))
    assert ((factors > 1) & (factors < math.e)).all()
    assert not torch.allclose(factors[0], factors[1])


def pyramid(channels):
    return [
        torch.randn(2, width, 16 >> level, 8 >> level, requires_grad=True)
        for level, width in enumerate(channels)
    ]


def test_gathering_averages_finer_levels_and_repeats_coarser_ones():
    fine, middle, coarse = pyramid([1, 2, 3])
    parts = functional.adaptive_avg_pool2d(fine, (8, 4)), middle, coarse.kron(torch.ones(2, 2))
    assert_close(gathered([fine, middle, coarse], 1), torch.cat(parts, 1))


def test_global_features_decide_whether_inpool_lets_local_ones_through():
    inpool, (local, overall) = Inpool(4, 4, finer=1).eval(), pyramid([4, 4])
    nn.init.dirac_(inpool.gate.conv.weight)
    nn.init.zeros_(inpool.shift.conv.weight)
    assert_close(inpool(local, overall + 50), inpool.local(local))
    assert_close(inpool(local, overall - 50), torch.zeros_like(local))


def test_ssff_equals_a_3d_convolution_and_pooling_over_stacked_scales():
    ssff, levels = Ssff([4, 6, 8]), pyramid([4, 6, 8])
    aligned = [align(level) for align, level in zip(ssff.align, levels, strict=True)]
    stack = torch.stack([functional.interpolate(level, (16, 8)) for level in aligned], 2)
    responses = nn.BatchNorm3d(4)(functional.conv3d(stack, ssff.across.conv.weight[..., None]))
    expected = functional.max_pool3d(functional.leaky_relu(responses, 0.1), (3, 1, 1))
    assert_close(ssff(levels), expected[:, :, 0])


def test_each_output_of_fenn_draws_on_all_four_levels():
    levels = pyramid([8, 16, 32, 64])
    for output, level in zip(Fenn([8, 16, 32, 64])(levels), levels[1:], strict=True):
        assert output.shape == level.shape
        gradients = torch.autograd.grad(output[0, 0, 0, 0], levels, retain_graph=True)
        assert all(gradient.any() for gradient in gradients)


@pytest.mark.parametrize(
    ("guess", "loss"),
    [
        ([0, 0, 10, 20], 0),
        ([5, 0, 15, 20], 2 - 1 / 3 - math.exp(-(0.25**2))),
        ([0, 0, 10, 40], 2 - 1 / 2 - math.exp(-(0.25**2))),
        ([500, 500, 510, 520], 2),
    ],
)
@pytest.mark.parametrize("zoom", [1.0, 7.0])
def test_epiou_follows_its_formula_at_any_zoom(guess, loss, zoom):
    boxes = zoom * torch.tensor([guess]), zoom * torch.tensor([[0, 0, 10, 20]])
    assert epiou_loss(*boxes).item() == pytest.approx(loss, abs=1e-6)


def test_epiou_pulls_a_box_that_misses_towards_its_target_without_swelling_it():
    guess = torch.tensor([[12.0, 12, 22, 22]], requires_grad=True)
    epiou_loss(guess, torch.tensor([[0.0, 0, 10, 10]])).backward()
    assert guess.grad.min() == guess.grad.max() > 0
