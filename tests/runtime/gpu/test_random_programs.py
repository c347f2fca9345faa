"""Random programs of our calls and wgpu's give what a numpy model gives."""

import asyncio
import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import wgpu
from programs import canvas

import codegen
from codegen.runtime import gpu
from codegen.runtime.gpu.commands import ordering

SOURCE = """enable f16;
struct Params { add: u32, at: u32, h: f16, g: f16, v: vec3u }
struct Item { a: u32, h: f16, g: f16, v: vec2u }
struct State { total: u32, n: u32, items: array<Item> }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> state: State;
@group(0) @binding(2) var<storage, read_write> words: array<u32>;
@group(0) @binding(3) var<storage, read_write> fed: Params;
@group(0) @binding(4) var image: texture_2d<u32>;
@group(1) @binding(0) var<uniform> slot: Params; // codegen: dynamic
fn mix(p: Params) -> u32 { return p.add + 2 * u32(p.h) + 3 * u32(p.g) + 5 * p.v.z; }
@compute @workgroup_size(1) fn add() {
    state.total = state.total * 3 + mix(params) + state.n;
    state.items[params.at % 40].a += mix(params);
}
@compute @workgroup_size(1) fn fold() {
    let item = state.items[slot.at % 40];
    words[slot.at % 70] += mix(slot) + item.a + u32(item.h) + item.v.y + textureLoad(image, vec2(1, 2), 0).x;
}
@compute @workgroup_size(1) fn feed() { fed.add += words[3] + 1; }
@vertex fn vs(@location(0) word: u32) -> @builtin(position) vec4f {
    return vec4f((f32((params.at + word % 8) % 8) + 0.5) / 4 - 1, 0, f32(params.add % 64) / 64, 1);
}
@fragment fn fs() -> @location(0) u32 { return mix(params) + 7 * mix(slot); }
"""
ITEMS, WORDS, SLOTS, WRAP = 40, 70, 5, 1 << 32
if "shader-f16" not in wgpu.gpu.request_adapter_sync().features:
    SOURCE = SOURCE.removeprefix("enable f16;").replace("f16", "f32")
m = codegen.loads(SOURCE)


class Program:
    """Each step acts on the GPU's buffers, and on host values that stand for them."""

    def __init__(self, device, packages, seed, early, pool):
        self.device, self.packages, self.early, self.pool = (
            device,
            packages,
            early,
            pool,
        )
        self.random = random.Random(seed)
        self.params = [m.Params(), m.Params()]
        self.state = m.State(items=m.Item.zeros(ITEMS))
        self.words, self.slots = np.zeros(WORDS, "u4"), m.Params.zeros(SLOTS)
        self.texels = np.zeros((4, 4), "u4")
        self.image = device.create_texture(
            size=(4, 4, 1), format="r32uint", usage="TEXTURE_BINDING|COPY_SRC|COPY_DST"
        )
        fed = packages[1][1].Buffer(device, m.Params())
        first = m.Group0(
            device,
            params=gpu.zeros(),
            state=gpu.zeros(ITEMS),
            words=gpu.zeros(WORDS),
            fed=fed,
            image=self.image,
        )
        # The second group's uniform is what a shader writes through the first.
        self.groups = [first, first.replace(params=fed)]
        self.each = packages[1][0].Group1(device, slot=gpu.zeros(SLOTS))
        self.batch = self.render_pass = None
        # Only some programs let wgpu's own calls reach their buffers.
        self.mixing = self.random.choice([0, 0.05, 1])
        self.target, self.colors = canvas(device, 8)
        self.depth = device.create_texture(
            size=(8, 1, 1), format="depth32float", usage="RENDER_ATTACHMENT"
        ).create_view()
        self.pixels = [0] * 8

    def queue(self, name):
        """Its method, as it is now or as it was before we had seen the device."""
        return self.random.choice([self.early[name], getattr(self.device.queue, name)])

    def mixes(self):
        return self.random.random() < self.mixing

    def number(self):
        return self.random.randrange(50)

    def span(self, length):
        start = self.random.randrange(length + 1)
        return start, self.random.randint(start, length)

    def some_params(self):
        n = self.number
        return {"add": n(), "at": n(), "h": n(), "g": n(), "v": (n(), n(), n())}

    def some_members(self):
        return dict(
            self.random.sample([*self.some_params().items()], self.random.randint(1, 2))
        )

    def write_params(self):
        which, pick = self.random.choice([0, 0, 1]), self.random.randrange(5)
        buffer = self.groups[which].params
        members = self.some_params() if pick == 0 else self.some_members()
        if pick == 0:
            buffer.write(m.Params(**members))
        elif pick == 1:
            for name, value in members.items():
                setattr(buffer.at, name, value)
        else:
            buffer.write(**members)
        for name, value in members.items():
            setattr(self.params[which], name, value)

    def clear_or_copy_params(self):
        which = self.random.randrange(2)
        if self.random.randrange(2):
            self.groups[which].params.clear()
            self.params[which] = m.Params()
        else:
            self.groups[which].params.write(self.groups[1 - which].params)
            self.params[which] = m.Params.unpack(self.params[1 - which].pack())

    def renew_params(self):
        """A uniform leaves the host for good, so a program needs new ones."""
        old = self.groups[0].params
        new = gpu.Buffer(self.device, self.params[0])
        self.groups[0] = self.groups[0].replace(params=new)
        old.destroy()

    def feed_new_params(self):
        """A shader writes, as storage, what waiting commands have as a uniform."""
        self.renew_params()
        self.add()
        self.dispatch("feed", self.groups[0].replace(fed=self.groups[0].params))
        self.params[0].add = (self.params[0].add + int(self.words[3]) + 1) % WRAP

    def write_raw(self):
        if self.mixes() and not self.render_pass:
            value = self.params[0].add = self.number()
            self.queue("write_buffer")(self.groups[0].params.raw, 0, np.uint32([value]))

    def write_slots(self):
        index, pick, buffer = (
            self.random.randrange(SLOTS),
            self.random.randrange(3),
            self.each.slot,
        )
        if pick == 0:
            self.slots[index] = value = m.Params(**self.some_params())
            buffer.write(value, start=index)
            return
        members = self.some_members()
        buffer.write(**members, **({"start": index} if pick == 1 else {}))
        for name, value in members.items():
            setattr(self.slots[index] if pick == 1 else self.slots, name, value)

    def write_state(self):
        buffer, items, (start, stop) = (
            self.groups[0].state,
            self.state.items,
            self.span(ITEMS),
        )
        column = np.array([self.number() for _ in range(start, stop)], int)
        name = self.random.choice("ahg")
        match self.random.randrange(6):
            case 0:
                buffer.at.n = self.state.n = self.number()
            case 1:
                setattr(buffer.at.items[start:stop], name, column)
                setattr(items[start:stop], name, column)
            case 2:
                buffer.at.items[::-3].v = items[::-3].v = (self.number(), self.number())
            case 3:
                items[start:stop] = m.Item.from_columns(a=column, h=column)
                buffer.write(items[start:stop], start=start)
            case 4:
                buffer[start:stop].clear()
                items[start:stop] = m.Item()
            case 5:
                i, j, there = (
                    self.random.randrange(ITEMS),
                    self.random.randrange(ITEMS),
                    buffer.at.items,
                )
                there[i], there[j] = there[j], there[i].copy()
                items[i], items[j] = items[j], items[i]

    def write_words(self):
        buffer, (start, stop) = self.groups[0].words, self.span(WORDS)
        source = self.random.randint(0, WORDS - (stop - start))
        match self.random.randrange(4):
            case 0:
                buffer.at[start:stop:2] = self.words[start:stop:2] = self.number()
            case 1:
                buffer[start:stop].write(buffer[source : source + stop - start])
                self.words[start:stop] = self.words[
                    source : source + stop - start
                ].copy()
            case 2:
                self.words[:] = [self.number() for _ in range(WORDS)]
                buffer.write(self.words)
            case 3 if self.mixes() and (self.batch or not self.render_pass):
                encoder = (
                    self.batch.encoder
                    if self.batch
                    else self.device.create_command_encoder()
                )
                encoder.clear_buffer(buffer.raw, 12, 8)
                if not self.batch:
                    self.queue("submit")([encoder.finish()])
                self.words[3:5] = 0

    def write_image(self):
        self.texels[2, 1] = self.number()
        self.random.choice(self.packages)[1].write_texture(
            self.device, self.image, self.texels[2:3, 1:2], origin=(1, 2)
        )

    def dispatch(self, name, *groups, **named):
        pipeline = self.random.choice(self.packages)[2][name]
        if self.random.randrange(4) or not self.mixes():
            pipeline.run(*groups, threads=1, **named)
        elif self.render_pass or (self.batch and self.random.randrange(2)):
            compute_pass = self.batch.encoder.begin_compute_pass()
            pipeline.record(compute_pass, *groups, threads=1, **named)
            compute_pass.end()
        else:
            encoder = self.device.create_command_encoder()
            compute_pass = encoder.begin_compute_pass()
            pipeline.record(compute_pass, *groups, threads=1, **named)
            compute_pass.end()
            self.queue("submit")([encoder.finish()])

    @staticmethod
    def mix(p):
        return int(p.add) + 2 * int(p.h) + 3 * int(p.g) + 5 * int(p.v[2])

    def add(self):
        which, state = self.random.choice([0, 0, 1]), self.state
        self.dispatch("add", self.groups[which])
        p = self.params[which]
        state.total = (state.total * 3 + self.mix(p) + state.n) % WRAP
        item = state.items[p.at % ITEMS]
        item.a = (item.a + self.mix(p)) % WRAP

    def fold(self):
        index = self.random.randrange(SLOTS)
        self.dispatch("fold", self.groups[0], self.each, slot=index)
        p = self.slots[index]
        item = self.state.items[p.at % ITEMS]
        added = (
            self.mix(p) + item.a + int(item.h) + int(item.v[1]) + int(self.texels[2, 1])
        )
        self.words[p.at % WORDS] = (int(self.words[p.at % WORDS]) + added) % WRAP

    def feed(self):
        self.dispatch("feed", self.groups[0])
        self.params[1].add = (self.params[1].add + int(self.words[3]) + 1) % WRAP

    def draw(self):
        """A point for one of the words, which the nearest of all so far wins."""
        if not self.render_pass:
            return
        which, index, word = map(self.random.randrange, (2, SLOTS, WORDS))
        paint, vertices = (
            self.random.choice(self.packages)[2]["paint"],
            self.groups[0].words,
        )
        if self.random.randrange(2):
            groups, chosen = (self.groups[which], self.each), range(word, word + 1)
            paint.draw(
                self.render_pass, *groups, slot=index, vertices=[vertices], count=chosen
            )
        else:
            if self.mixes():
                self.render_pass.set_bind_group(0, self.groups[which].render_raw)
            else:
                self.groups[which].set(self.render_pass)
            self.each.set(self.render_pass, slot=index)
            paint.set(self.render_pass)
            paint.set_vertex_buffers(self.render_pass, vertices)
            self.render_pass.draw(1, first_vertex=word)
        p = self.params[which]
        x, z = (p.at + int(self.words[word]) % 8) % 8, p.add % 64
        if x in self.scissor and z <= self.depths[x]:
            self.depths[x] = z
            self.pixels[x] = (self.mix(p) + 7 * self.mix(self.slots[index])) % WRAP

    def frame(self):
        depth = {"depth_clear_value": 1, "depth_load_op": "clear"}
        depth["depth_store_op"] = self.random.choice(["store", "discard"])
        with self.batch.render_pass(
            color_attachments=self.colors,
            depth_stencil_attachment={"view": self.depth, **depth},
        ) as self.render_pass:
            self.pixels, self.depths, self.scissor = [0] * 8, [64] * 8, range(8)
            for _ in range(self.random.randrange(40)):
                if not self.random.randrange(15):
                    self.scissor = range(*self.span(8))
                    self.render_pass.set_scissor_rect(
                        self.scissor.start, 0, len(self.scissor), 1
                    )
                self.step()
        self.render_pass = None

    def refused(self):
        group = self.groups[0]
        with pytest.raises((TypeError, ValueError)):
            self.random.choice(
                [
                    lambda: group.params.write(add=1, at=-1),
                    lambda: group.state.write(n=1, items=m.Item.zeros(1)),
                    lambda: self.packages[0][2]["fold"].run(group, threads=1),
                    lambda: self.packages[0][2]["add"].run(
                        group, indirect=group.state[:1]
                    ),
                ]
            )()

    def look(self):
        group = self.groups[0]
        match self.random.randrange(5):
            case 4:
                assert (
                    gpu.read_texture(self.device, self.target)[0].tolist()
                    == self.pixels
                )
            case 0:
                assert group.state.at.items.h.tolist() == self.state.items.h.tolist()
            case 1:
                assert asyncio.run(group.params.read_async()) == self.params[0]
            case 2:
                assert group.state.at.total == self.state.total
            case 3:
                assert np.array_equal(
                    gpu.read_texture(self.device, self.image), self.texels
                )

    def step(self):
        often = [self.write_params, self.add, self.fold, self.write_slots]
        seldom = [
            self.write_state,
            self.write_words,
            self.feed,
            self.clear_or_copy_params,
            self.renew_params,
        ]
        rare = [
            self.write_image,
            self.refused,
            self.look,
            self.write_raw,
            self.feed_new_params,
        ]
        (action,) = self.random.choices(
            [self.draw, *often, *seldom, *rare], [24] + [12] * 4 + [4] * 5 + [1] * 5
        )
        if self.random.randrange(10):
            action()
        else:
            self.pool.submit(action).result()

    def block(self, depth=0):
        outer = self.batch
        with (
            contextlib.suppress(ZeroDivisionError),
            self.random.choice(self.packages)[1].batch(self.device) as self.batch,
        ):
            for _ in range(self.random.randrange(30)):
                pick = self.random.randrange(30)
                if pick == 0 and not depth:
                    self.block(1)
                elif pick == 1:
                    self.frame()
                else:
                    self.step()
            if not self.random.randrange(4):
                raise ZeroDivisionError
        self.batch = outer

    def check(self):
        group = self.groups[0]
        assert group.state.read() == self.state and self.each.slot.read() == self.slots
        assert [each.params.read() for each in self.groups] == self.params
        assert group.words.read().tolist() == self.words.tolist()
        assert gpu.read_texture(self.device, self.target)[0].tolist() == self.pixels


def pipelines(module, support, device):
    made = {n: getattr(module, n).pipeline(device) for n in ("add", "fold", "feed")}
    test = {"depth_write_enabled": True, "depth_compare": "less-equal"}
    made["paint"] = module.render_pipeline(
        device,
        targets=["r32uint"],
        buffers=[support.attribute("word")],
        primitive={"topology": "point-list"},
        depth_stencil={"format": "depth32float", **test},
    )
    return made


@pytest.mark.parametrize("pace", ["as it is", "often", "few offsets"])
def test_random_programs(adapter, package, monkeypatch, pace):
    if pace == "often":  # the list is submitted after every few commands
        monkeypatch.setattr(ordering, "_MAX_LOAD", 5000)
        monkeypatch.setattr(ordering, "_MAX_LOAD_IN_BATCH", 5000)
        monkeypatch.setattr(ordering, "_HARD_MAX_LOAD", 9000)
    limits = {"max-dynamic-uniform-buffers-per-pipeline-layout": 1}
    device = adapter.request_device_sync(
        required_features=m.FEATURES,
        required_limits=limits if pace == "few offsets" else {},
    )
    early = {name: getattr(device.queue, name) for name in ("submit", "write_buffer")}
    load = package({"a.wgsl": SOURCE})
    packages = [
        (module, support, pipelines(module, support, device))
        for module, support in ((m, gpu), (load("a"), load("gpu")))
    ]
    with ThreadPoolExecutor(1) as pool:
        for seed in range(60):
            program = Program(device, packages, f"{pace} {seed}", early, pool)
            for _ in range(4):
                program.block()
                for _ in range(25):
                    program.step()
                program.check()
