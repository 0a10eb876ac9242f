// The part of the TensorFlowLiteSwift pod that the wrapper uses. The test at the other end of stdio runs the model.
import Foundation

public struct Tensor { public let data: Data }

public final class Interpreter {
    public init(modelPath: String) throws { _ = try Data(contentsOf: URL(fileURLWithPath: modelPath)) }
    public func signatureRunner(with key: String) throws -> SignatureRunner { SignatureRunner(key) }
}

public final class SignatureRunner {
    private struct Call: Encodable { let step: String, inputs: [String: Data] }
    private let key: String
    private var outputs: [String: Data] = [:]

    init(_ key: String) { self.key = key }

    public func invoke(with inputs: [String: Data]) throws {
        FileHandle.standardOutput.write(try JSONEncoder().encode(Call(step: key, inputs: inputs)) + [10])
        outputs = try JSONDecoder().decode([String: Data].self, from: Data(readLine()!.utf8))
    }

    public func output(named name: String) throws -> Tensor { Tensor(data: outputs[name]!) }
}
