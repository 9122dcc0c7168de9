import io
import json
import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

import stereorig
from labeling.datasets.disparity_files import write_disparity
from labeling.learning.generated.scenes import generated_sample
from labeling.learning.guidenet.batches import Batches, cropped
from labeling.learning.guidenet.model import CANDIDATES, Block, GuideNet, _correlation
from labeling.learning.guidenet.training import Exported
from labeling.learning.shipped import GUIDENET, SHARPENER
from labeling.learning.storing import load_onnx

TINY = stereorig.TrainingSettings(steps=6, batch=2, crop_px=(96, 64), start="scratch")


def mismatch(sample, shift_px):
    left, right = (each.astype(np.float32) / each.mean() for each in sample[:2])
    y, x = np.indices(sample.disparity.shape, np.float32)
    warped = cv2.remap(right, x - np.nan_to_num(sample.disparity) + shift_px, y, cv2.INTER_LINEAR)
    return np.minimum(np.abs(warped - left), 0.2)[:, 60:].mean()


def test_generated_and_resized_pairs_match_at_their_disparity():
    samples = [generated_sample(5, number, (256, 96), 50) for number in range(10)]
    crops = [cropped(each, (192, 64), np.random.default_rng(at)) for at, each in enumerate(samples)]
    for group in (samples, crops):
        before, at, after = (np.mean([mismatch(each, shift) for each in group]) for shift in (-0.5, 0, 0.5))
        assert at < min(before, after)
    assert np.array_equal(samples[3].left, generated_sample(5, 3, (256, 96), 50).left)


def test_the_network_has_the_papers_parts():
    modules = list(GuideNet().modules())
    assert sum(isinstance(each, Block) for each in modules) == 16
    assert sum(isinstance(each, torch.nn.ConvTranspose2d) for each in modules) == 3
    assert GUIDENET.stat().st_size + SHARPENER.stat().st_size <= 5_000_000


@pytest.mark.parametrize("width", [16, 96, 104])
def test_the_correlation_is_that_of_each_shift(width):
    own, other = torch.randn(2, 2, 5, 3, width, generator=torch.Generator().manual_seed(0))
    shifted = (torch.nn.functional.pad(other, (shift, 0))[..., :width] for shift in range(CANDIDATES))
    expected = torch.stack([(own * each).sum(1) for each in shifted], 1)
    torch.testing.assert_close(_correlation(own, other, False), expected)
    torch.testing.assert_close(_correlation(own, other, True), expected.mean(0, keepdim=True))


def test_the_loss_falls_and_torch_agrees_with_onnxruntime(tmp_path, cli):
    options = "--start", "scratch", "--steps", 60, "--batch", 2, "--crop", "96x64", "--reuse", 60, "--json"
    result = cli("train", tmp_path / "net", *options).json
    assert result["last_loss_px"] < 0.7 * result["first_loss_px"]
    assert cv2.imread(result["plot"]) is not None

    pairs = [generated_sample(9, 0, (160, 96), 40)[:2]] * 2
    pairs[1] = tuple(255 - each for each in pairs[1])
    tensors = (
        torch.from_numpy(np.array(each)).flip(3).permute(0, 3, 1, 2).float()
        for each in zip(*pairs, strict=True)
    )
    load_onnx(network := Exported(), tmp_path / "net/guidenet.onnx")
    expected = network(*tensors)[0][:, 0].detach().numpy()
    found = stereorig.GuideNetwork(result["model"]).match_still_scene(pairs)
    assert np.percentile(np.abs(found - expected), 99) < 0.01 < expected.std()


@pytest.mark.parametrize(("network", "recipe"), [("guidenet", "paper"), ("sharpener", "adamw")])
def test_an_interrupted_training_ends_with_the_same_weights(tmp_path, network, recipe):
    def interrupt(stage, done, total):
        if done == 3:
            raise stereorig.Cancelled

    settings = replace(TINY, recipe=recipe)
    whole = stereorig.train(tmp_path / "whole", (), settings, network=network)
    with pytest.raises(stereorig.Cancelled):
        stereorig.train(tmp_path / "cut", (), settings, network=network, progress=interrupt)
    with pytest.raises(stereorig.InputError, match="other data or settings"):
        stereorig.train(tmp_path / "cut", (), replace(settings, seed=1), network=network)
    steps = []
    resumed = stereorig.train(
        tmp_path / "cut", (), settings, network=network, progress=lambda _, done, __: steps.append(done)
    )
    assert steps == [3, 4, 5] and resumed.model.read_bytes() == whole.model.read_bytes()


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_loading_a_checkpoint_or_weights_runs_no_code(tmp_path):
    trap, out = Trap(tmp_path / "ran"), tmp_path / "out"
    out.mkdir()
    np.savez(archive := io.BytesIO(), facts=np.array([trap], object))
    for content in (archive.getvalue(), pickle.dumps(trap), b""):
        (out / "checkpoint.npz").write_bytes(content)
        with pytest.raises(stereorig.InputError, match="is damaged, or no checkpoint"):
            stereorig.train(out, (), TINY)
    torch.save(trap, tmp_path / "weights.pt")
    for start in (tmp_path / "weights.pt", SHARPENER):
        with pytest.raises(stereorig.InputError, match=f"{start.name} is not a network that"):
            stereorig.train(tmp_path / "new", (), replace(TINY, start=str(start)))
    assert not trap.path.exists()


def test_it_trains_on_a_dataset_that_evaluate_reads(data, tmp_path):
    datasets = [data / "stereo/kitti2015/training", data / "stereo/middlebury", data / "stereo/drivingstereo"]
    trained = stereorig.train(tmp_path / "net", datasets, replace(TINY, start="shipped", crop_px=(256, 96)))
    assert trained.frames >= 4 and np.median([error for _, error in trained.errors_px]) < 8


def small_dataset(folder, seed=0, disparity=None, convert=lambda image: image):
    """One frame that is smaller than the crop."""
    left, right, truth = generated_sample(seed, 0, (80, 48), 12)
    for name, image in (("image_2", left), ("image_3", right)):
        (folder / "training" / name).mkdir(parents=True)
        cv2.imwrite(folder / "training" / name / "000000_10.png", convert(image))
    write_disparity(folder / "training/disp_occ_0/000000_10.png", truth if disparity is None else disparity)
    return folder


def test_twelve_bit_grey_images_are_shown_as_bright_as_in_use(tmp_path):
    folder = small_dataset(tmp_path, convert=lambda image: image[..., 1].astype(np.uint16) * 16)
    images, truth = Batches(stereorig.open_dataset(folder).frames, TINY)[0]
    assert images.shape == (2, 2, 64, 96, 3) and images[:, 0][truth.isfinite()].float().mean() > 60


def test_an_earlier_training_outlives_a_job_that_cannot_begin(tmp_path):
    out, settings, own = tmp_path / "out", replace(TINY, steps=1), small_dataset(tmp_path / "own")
    model = stereorig.train(out, [own], settings).model
    unlabelled = small_dataset(tmp_path / "unlabelled", 0, np.full((48, 80), np.nan, np.float32))
    misfit = small_dataset(tmp_path / "misfit", 0, np.ones((30, 80), np.float32))
    for folder, dataset, start, words in (
        (out, own, SHARPENER, "is not a network"),
        (out, own, model, "holds the input"),
        (own / "training/image_2", own, "scratch", "holds the input"),
        (out, unlabelled, "scratch", "no label"),
        (out, misfit, "scratch", "does not fit"),
    ):
        with pytest.raises(stereorig.InputError, match=words):
            stereorig.train(folder, [dataset], replace(settings, start=str(start)), overwrite=True)
    with pytest.raises(stereorig.InputError, match="other data or settings"):
        stereorig.train(out, [small_dataset(tmp_path / "named alike", 1)], settings)
    assert model.exists()


def test_a_checkpoint_edited_by_hand_is_refused(tmp_path):
    stereorig.train(tmp_path, (), settings := replace(TINY, steps=1), network="sharpener")
    with np.load(tmp_path / "checkpoint.npz") as file:
        arrays = dict(file)
    edits = [{"optimizer/0/exp_avg": np.zeros(1, np.float32)}]
    for change in ({"steps": "many"}, {"steps": -1}, {"errors": []}):
        facts = json.dumps(json.loads(arrays["facts"].tobytes()) | change)
        edits.append({"facts": np.frombuffer(facts.encode(), np.uint8)})
    for edit in edits:
        np.savez(tmp_path / "checkpoint.npz", **arrays | edit)
        with pytest.raises(stereorig.InputError, match="is damaged"):
            stereorig.train(tmp_path, (), settings, network="sharpener")
