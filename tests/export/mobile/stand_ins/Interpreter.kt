// The part of LiteRT's Java interface that the wrapper uses. The test at the other end of stdio runs the model.
package org.tensorflow.lite

import java.nio.ByteBuffer
import java.nio.ByteOrder
import java.nio.FloatBuffer
import java.util.Base64
import org.json.JSONObject

class Interpreter(model: ByteBuffer) : AutoCloseable {
    init { require(model.isDirect && model.order() == ByteOrder.nativeOrder() && model.get(4) == 84.toByte()) }

    fun runSignature(inputs: Map<String, Any>, outputs: Map<String, Any>, key: String) {
        val encoded = inputs.mapValues {
            val bytes = ByteBuffer.allocate(4 * (it.value as FloatBuffer).capacity()).order(ByteOrder.nativeOrder())
            bytes.asFloatBuffer().put(it.value as FloatBuffer)
            Base64.getEncoder().encodeToString(bytes.array())
        }
        println(JSONObject().put("step", key).put("inputs", JSONObject(encoded)))
        val answer = JSONObject(readLine())
        for ((name, buffer) in outputs) {
            val bytes = ByteBuffer.wrap(Base64.getDecoder().decode(answer.getString(name)))
            (buffer as FloatBuffer).put(bytes.order(ByteOrder.nativeOrder()).asFloatBuffer())
        }
    }

    override fun close() {}
}
