import Foundation
import TensorFlowLite

/// One second's results. A field that cannot be trusted is nil or absent, and `withheld` says why.
public struct Reading: Codable {
    public let timeS: Int
    /// By Python's names, such as `rmssd_ms` and `quality`.
    public let values: [String: Double]
    /// The newly confirmed beats, on the clock of `timeS`.
    public let beatsS: [Double]
    public let forecast: [[String: Double]]?
    public let biomarkers: [String: Double]?
    public let withheld: [String: String]
    public var heartRateBpm: Double? { values["heart_rate_bpm"] }
}

public struct InputError: Error, CustomStringConvertible { public let description: String }

/// Samples in, one reading a second out. Give it edge_ppg.tflite and manifest.json, and use it on one thread.
public final class Monitor {
    private struct Step: Decodable { let name: String, when: String?, inputs: [String], outputs: [String] }
    private struct Manifest: Decodable {
        let rate_hz: Double, channels: [String], calibration: [Float], tensors: [String: [Int]], steps: [Step]
        let reasons: [String?], decimals: [String: Int], descriptors: [String]
        let biomarkers: [String: String], lacking: [String: String]
    }

    private let longestStep = 2.5  // in sample periods: between stamps further apart, samples were lost
    private let longestPauseS = 60.0
    private let manifest: Manifest, runners: [SignatureRunner], calibration: [Float]
    private var tensors: [String: Data] = [:], rows: [[Double]] = []
    private var timeS = 0, count = 0, startS = 0.0
    private var last: (row: [Double], stampS: Double)?

    public init(rateHz: Double, channels: [String], model: URL, manifest file: URL, calibration: [Float]? = nil) throws {
        let manifest = try JSONDecoder().decode(Manifest.self, from: Data(contentsOf: file))
        guard rateHz == manifest.rate_hz, channels == manifest.channels else {
            let wanted = "--rate \(rateHz) --channels \(channels.joined(separator: ","))"
            throw InputError(description: "this is for \(manifest.channels) at \(manifest.rate_hz) Hz: export with \(wanted)")
        }
        let interpreter = try Interpreter(modelPath: model.path)
        self.runners = try manifest.steps.map { try interpreter.signatureRunner(with: $0.name) }
        self.manifest = manifest
        self.calibration = calibration ?? manifest.calibration
        reset()
    }

    /// Adds any number of rows, with NaN for a lost sample. Without `timesS`, they must be evenly spaced.
    /// With it, they are placed by when they were taken, and a pause of over a minute starts afresh.
    public func push(_ samples: [[Double]], timesS: [Double]? = nil) throws -> [Reading] {
        guard samples.allSatisfy({ $0.count == manifest.channels.count }) else {
            throw InputError(description: "samples must be rows of \(manifest.channels.count) numbers")
        }
        guard let stampsS = timesS else { return try samples.compactMap(add) }
        let rises = zip([last?.stampS ?? -Double.infinity] + stampsS, stampsS).allSatisfy { $0 < $1 && $1.isFinite }
        guard stampsS.count == samples.count, rises else {
            throw InputError(description: "timesS must have a time in seconds for each row, each later than the last")
        }
        return try zip(samples, stampsS).flatMap { try place($0, at: $1) }
    }

    /// Forgets all samples, as for a new recording.
    public func reset() {
        (timeS, count, rows, last) = (0, 0, [], nil)
        tensors = manifest.tensors.mapValues { Data(count: $0.reduce(MemoryLayout<Float>.size, *)) }
        store("calibration", calibration)
    }

    /// Adds the evenly spaced rows up to this one, on a line from the one before.
    private func place(_ row: [Double], at stampS: Double) throws -> [Reading] {
        if stampS - (last?.stampS ?? stampS) > longestPauseS { reset() }
        if last == nil { startS = stampS - Double(count) / manifest.rate_hz }
        let before = last ?? (row: row, stampS: stampS)
        last = (row, stampS)
        let span = (stampS - before.stampS) * manifest.rate_hz
        var readings: [Reading] = []
        while true {
            let early = (stampS - startS) * manifest.rate_hz - Double(count)
            if early <= -1e-3 { return readings }
            let share = span > longestStep ? Double.nan : early / span
            let isOwn = early < (span > longestStep ? 0.5 : 1e-3)
            let between = zip(row, before.row).map { (now: Double, then: Double) in now + (then - now) * share }
            if let reading = try add(isOwn ? row : between) { readings.append(reading) }
        }
    }

    private func samplesBefore(_ second: Int) -> Int { Int((Double(second) * manifest.rate_hz - 1e-6).rounded(.up)) }
    private func store(_ name: String, _ values: [Float]) { tensors[name] = values.withUnsafeBytes { Data($0) } }
    private func load(_ name: String) -> [Double] {
        tensors[name, default: Data()].withUnsafeBytes { $0.bindMemory(to: Float.self).map { Double($0) } }
    }

    private func add(_ row: [Double]) throws -> Reading? {
        rows.append(row)
        count += 1
        guard count == samplesBefore(timeS + 1) else { return nil }
        store("timing", [Float(rows.count), Float(Double(samplesBefore(timeS)) - Double(timeS) * manifest.rate_hz)])
        rows += Array(repeating: row, count: Int(manifest.rate_hz.rounded(.up)) - rows.count)
        store("samples", rows.joined().map { Float($0) })
        rows = []
        for (step, runner) in zip(manifest.steps, runners) {
            if let flag = step.when, load(flag)[0] == 0 { continue }
            try runner.invoke(with: tensors.filter { step.inputs.contains($0.key) })
            for end in step.outputs {
                tensors[end.hasPrefix("next_") ? String(end.dropFirst(5)) : end] = try runner.output(named: end).data
            }
        }
        timeS += 1
        return reading()
    }

    private func reading() -> Reading {
        var withheld = manifest.lacking, values: [String: Double] = [:]
        func numbers(_ field: String, _ name: String) -> [Double] {
            let tensor = load(name)
            if let code = tensor.first, code != 0 { withheld[field] = manifest.reasons[Int(code)] }
            return Array(tensor.dropFirst())
        }
        func rounded(_ value: Double, _ decimals: Int) -> Double {
            let scale = pow(10, Double(decimals))
            return (value * scale).rounded() / scale
        }
        for (field, decimals) in manifest.decimals { values[field] = rounded(numbers(field, field)[0], decimals) }
        let scores = manifest.biomarkers.mapValues { rounded(numbers("biomarkers", $0)[0], 2) }
        let beats = numbers("forecast", "forecast")
        let forecast = stride(from: 0, to: beats.count, by: manifest.descriptors.count).map {
            Dictionary(uniqueKeysWithValues: zip(manifest.descriptors, beats[$0...]))
        }
        return Reading(
            timeS: timeS, values: values.filter { withheld[$0.key] == nil },
            beatsS: load("beats_s").filter { !$0.isNaN }.map { rounded(Double(timeS) + $0, 4) },
            forecast: withheld["forecast"] == nil ? forecast : nil,
            biomarkers: withheld["biomarkers"] == nil ? scores : nil, withheld: withheld)
    }
}
