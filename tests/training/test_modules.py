"""The property that defines each module of CSPC, BR-YOLO, RFA-EMA and MAS-HENet."""

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from yardwatch.training.networks.baseline import C2f, PoolPyramid
from yardwatch.training.networks.br_yolo import RoutingAttention, repghost_bottleneck
from yardwatch.training.networks.cspc import Cacc, Casam, sppelan_dw
from yardwatch.training.networks.layers import SelfAttention, fused, shuffled
from yardwatch.training.networks.mas_henet import Heuc, Lscd, MaStar, StarBlock
from yardwatch.training.networks.rfa_ema import Ema, RfaConv

pytestmark = pytest.mark.usefixtures("seeded")


def reach(module, channels, side, at):
    """Which input cells have a say in the output cell (at, at)."""
    features = torch.randn(1, channels, side, side, requires_grad=True)
    module.eval()(features)[0, :, at, at].square().sum().backward()
    return features.grad[0].ne(0).any(0)


def plain_attention(qkv, allowed=None):
    """Textbook attention on one (3 * 64, H, W) map, with two heads."""
    queries, keys, values = qkv.reshape(3, 2, 32, -1)
    scores = torch.einsum("hcq,hck->hqk", queries, keys) / 32**0.5
    if allowed is not None:
        scores = scores.masked_fill(~allowed, -torch.inf)
    return torch.einsum("hqk,hck->hcq", scores.softmax(2), values).reshape(64, *qkv.shape[1:])


def test_every_link_of_a_c2f_chain_reaches_the_output():
    block = C2f(4, 4, 2, lambda _: nn.Tanh())
    block.enter = block.leave = nn.Identity()
    features = torch.randn(1, 4, 3, 3)
    once = features[:, 2:].tanh()
    assert_close(block(features), torch.cat([features, once, once.tanh()], 1))


def test_chained_pools_equal_parallel_pools_of_5_9_and_13():
    features = torch.randn(1, 2, 15, 17)
    pools = [functional.max_pool2d(features, side, 1, side // 2) for side in (1, 5, 9, 13)]
    assert torch.equal(PoolPyramid()(features), torch.cat(pools, 1))


def test_a_shuffle_deals_one_channel_from_each_group():
    dealt = shuffled(torch.arange(6.0).reshape(1, 6, 1, 1), 2)
    assert dealt.flatten().tolist() == [0, 3, 1, 4, 2, 5]


def test_self_attention_matches_the_textbook():
    attention, features = SelfAttention(64), 3 * torch.randn(1, 64, 3, 5)
    expected = attention.out(plain_attention(attention.qkv(features)[0]))
    assert_close(attention(features)[0], expected)


def test_casam_gates_the_reordered_map_by_channel_and_by_place_beside_self_attention():
    casam, features = Casam(32), torch.rand(1, 32, 4, 5) + 1
    reordered = functional.channel_shuffle(features, 4)
    gates = ((casam(features) - casam.attention(reordered)) / reordered).reshape(32, 20)
    assert ((gates > 0) & (gates < 1)).all()
    assert torch.linalg.matrix_rank(gates, rtol=1e-5) == 1
    assert min(gates.std(0).min(), gates.std(1).min()) > 1e-3


def test_sppelan_dw_sees_19_cells_through_depthwise_kernels_alone():
    module = sppelan_dw(64)
    seen = reach(module, 64, 25, 12).nonzero()
    assert (seen.min(), seen.max()) == (12 - 9, 12 + 9)
    kernels = [weights for weights in module.parameters() if weights.shape[2:] == (3, 3)]
    assert [weights.shape[1] for weights in kernels] == [1, 1, 1]


def test_cacc_scales_each_channel_of_its_convolution_by_the_picture_as_a_whole():
    cacc, features = Cacc(16, 3, 2).eval(), torch.randn(2, 16, 8, 8)
    scales = (cacc(features) / cacc.conv(features)).flatten(2)
    assert_close(scales, scales[..., :1].expand_as(scales))
    assert ((scales > 0) & (scales < 1)).all()
    assert not torch.allclose(scales[0], scales[1])


@pytest.mark.parametrize("routes", [1, 2, 6, 9])
def test_routing_is_dense_attention_within_the_best_regions_and_all_of_it_at_full_k(routes):
    attention, features = RoutingAttention(64, 2, routes), 3 * torch.randn(2, 64, 4, 6)
    region = (torch.arange(4)[:, None] // 2 * 3 + torch.arange(6) // 2).flatten()
    for qkv, found in zip(attention.qkv(features), attention(features), strict=True):
        means = torch.stack([qkv.flatten(1)[:, region == index].mean(1) for index in range(6)])
        ranks = (means[:, :64] @ means[:, 64:128].T).argsort(descending=True).argsort()
        allowed = (ranks < routes)[region][:, region] if routes < 6 else None
        expected = attention.out(plain_attention(qkv, allowed) + attention.local(qkv[128:]))
        assert_close(found, expected)


def test_a_fused_repghost_bottleneck_is_one_chain_that_gives_the_same():
    block, features = repghost_bottleneck(8), torch.randn(2, 8, 6, 7)
    for layer in block.modules():
        if isinstance(layer, nn.BatchNorm2d):
            for values in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
                nn.init.uniform_(values, 0.3, 1.5)
    chain = fused(block)
    assert block.training
    assert_close(chain(features), block.eval()(features))
    layers = [type(layer) for layer in chain.modules()]
    assert (layers.count(nn.Conv2d), layers.count(nn.BatchNorm2d)) == (4, 0)


def test_rfaconv_equals_a_stride_3_convolution_over_weighted_receptive_fields():
    rfa, features = RfaConv(3, 5).eval(), torch.randn(1, 3, 8, 6)
    weights = rfa.attention(features).reshape(3, 9, 4, 3).softmax(1)
    tiles = functional.pixel_shuffle(weights.reshape(1, 27, 4, 3) * rfa.taps(features), 3)
    mixed = functional.conv2d(tiles, rfa.mix.conv.weight.reshape(5, 3, 3, 3), stride=3)
    assert_close(rfa(features), functional.silu(rfa.mix.norm(mixed)))
    assert reach(rfa, 3, 8, 2).nonzero().unique().tolist() == [3, 4, 5]


def test_ema_gates_each_group_of_channels_by_place_and_apart_from_the_others():
    ema, features = Ema(16, groups=4), torch.rand(2, 16, 5, 6) + 1
    gates = (ema(features) / features).unflatten(1, (4, 4))
    assert_close(gates, gates[:, :, :1].expand_as(gates))
    assert ((gates > 0) & (gates < 1)).all()
    changed = features.clone()
    changed[0, 5, 0, 0] += 3
    moved = (ema(changed) != ema(features)).unflatten(1, (4, 4))
    assert moved[0, 1].all()
    assert moved.sum() == moved[0, 1].sum()


def test_without_biases_a_star_block_adds_a_term_of_second_degree():
    star, features = StarBlock(8).eval(), 5 * torch.randn(1, 8, 9, 9)
    for name, weights in star.named_parameters():
        if name.endswith("bias"):
            nn.init.zeros_(weights)
    assert_close(star(2 * features) - 2 * features, 4 * (star(features) - features))
    assert (star(features) - features).abs().max() > 0.1


def test_each_star_block_widens_what_mastar_sees_by_12_cells():
    assert [reach(MaStar(8, 8, depth), 8, 27, 13).sum() for depth in (0, 1, 2)] == [9, 169, 625]


def test_heuc_doubles_a_map_and_blends_neighbours():
    assert Heuc(8)(torch.randn(2, 8, 3, 5)).shape == (2, 8, 6, 10)
    assert reach(Heuc(8), 8, 4, 3).nonzero().tolist() == [[1, 1], [1, 2], [2, 1], [2, 2]]


def test_lscd_levels_differ_only_by_entry_and_scale_and_ignore_the_rest_of_the_batch():
    head, features = Lscd([8, 8], 3), torch.randn(2, 8, 4, 4)
    head.entries[1].load_state_dict(head.entries[0].state_dict())
    head.log_scales.data = torch.tensor([1.0, 3.0]).log()
    (classes, sides), (other_classes, other_sides) = head([features, features[:1]])
    assert_close(other_classes, classes[:1])
    assert_close(other_sides, 3 * sides[:1])
